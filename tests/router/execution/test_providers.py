"""Probes, outages, backoff and failover."""

import itertools
from dataclasses import replace

import pytest

from relay import runs
from relay.runs import OutageKind, ProviderDown
from router.execution.providers.breaker import after_failure
from router.model.notices import Held, Overview, Parked
from router.model.records import Breaker
from router.model.settings import Backoff
from tests.router.harness import HOUR, MINUTE, QUOTA

DONE = runs.Answered("done")
BUSY = ProviderDown(OutageKind.BUSY, "concurrent request limit")
ACCOUNT = ProviderDown(OutageKind.ACCOUNT, "Insufficient Balance")
THREE = [{"name": name, "model": f"{name}-1"} for name in "abc"]
BACK = ["SimpleReply.provider_back", "Answer"]


def used(host):
    return [run.spec.provider.name for run in host.runs]


def test_the_backoff_doubles_with_jitter_between_its_bounds():
    def delays(luck):
        state = Breaker("a")
        for _ in range(40):
            now, state = (
                state.retry_at,
                after_failure(state, QUOTA, state.retry_at, Backoff(), luck),
            )
            yield state.retry_at - now

    least, most = list(delays(0)), list(delays(1))
    assert least[:6] == [30, 60, 120, 240, 480, 600]
    assert all(30 <= one != other <= 600 for one, other in zip(least[:4], most, strict=False))
    assert least[-1] != most[-1] and max(least + most) == 600


async def test_tasks_share_one_probe_which_counts_for_ten_minutes(harness, host, thread):
    await harness.receive(*(harness.thread(title).message("go") for title in "abc"))
    for _ in range(2):
        await harness.skip(9 * MINUTE)
        await thread.say("go")
    assert (len(host.probes), host.local_probes) == (1, 5)
    await harness.skip(10 * MINUTE)
    await thread.say("go")
    assert len(host.probes) == 2


async def test_quota_is_told_at_once_and_the_work_continues_by_itself(harness, host, thread):
    host.next_run(runs.ToolStarted("Edit"), runs.ToolFinished(""), QUOTA)
    assert await thread.ask("one") == ["BindingReceipt.new", "Parked.quota"]
    assert await thread.ask("status") == ["Overview"]
    assert thread.last(Parked).message == thread.last(Overview).outage == QUOTA.message
    assert await (other := harness.thread("other")).ask("two") == [
        "BindingReceipt.new",
        "Parked.quota",
    ]
    await harness.restart(crash=True)
    assert (len(host.probes), len(host.runs)) == (1, 1)
    await harness.wait(40)
    first, again, _ = host.runs
    assert (again.spec.prompt, again.spec.maybe_sent) == (first.spec.prompt, True)
    assert again.spec.session == first.session
    assert thread.unread() == other.unread() == BACK


async def test_hours_without_quota_cost_a_few_probes_no_run_and_one_notice(harness, host):
    host.outages["claude"] = replace(QUOTA, found_by="probe")
    threads = [harness.thread(title) for title in "ab"]
    await harness.receive(*(thread.message("go") for thread in threads))
    for _ in range(5 * 12):
        await harness.skip(5 * MINUTE)
    assert 25 <= len(host.probes) <= 36 and host.runs == []
    assert [thread.unread() for thread in threads] == [["BindingReceipt.new", "Parked.quota"]] * 2


async def test_a_failing_health_check_backs_off_with_no_model_call(harness, host, thread):
    host.local_fault = ProviderDown(OutageKind.DOWN, "connection refused", "health")
    await thread.say("go")
    await harness.wait(10 * MINUTE)
    assert (host.local_probes, host.probes, host.runs) == (5, [], [])
    assert [parked.found_by for parked in thread.all(Parked)] == ["health"]


@pytest.mark.parametrize("fault", [BUSY, QUOTA, ProviderDown(OutageKind.DOWN, "reset by peer")])
async def test_a_provider_that_always_breaks_off_is_not_retried_in_a_loop(
    harness, host, thread, fault
):
    host.unscripted = lambda _: [runs.ModelResponded(), fault]
    await thread.say("go")
    await harness.wait(10 * MINUTE)
    assert 5 <= len(host.runs) <= 7


async def test_a_stated_reset_time_is_waited_for(harness, host, thread):
    host.next_run(replace(QUOTA, resets_at=harness.clock.now() + 3 * HOUR))
    await thread.say("go")
    await harness.skip(3 * HOUR - 1)
    assert len(host.probes) == 1
    await harness.wait(10)
    assert thread.unread()[-2:] == BACK


def test_a_reset_time_that_keeps_slipping_or_is_absurd_falls_back_on_the_backoff():
    state = Breaker("a", QUOTA, failures=1)
    for resets_at in (101, 50, 1e12):
        fault = replace(QUOTA, resets_at=resets_at)
        assert 130 <= after_failure(state, fault, 100, Backoff(), 0).retry_at <= 160


async def test_brief_errors_are_retried_quietly_and_do_not_add_up(harness, host, thread):
    for _ in range(2):
        host.next_run(BUSY)
        host.next_run(BUSY)
        await thread.say("go")
        await harness.wait(6)
    assert thread.unread() == ["BindingReceipt.new", "Answer", "Answer"]
    host.outages["claude"] = BUSY
    await thread.say("go")
    await harness.wait(6)
    assert thread.unread() == ["Parked.busy"]


async def test_an_account_error_holds_all_work_until_one_retry_succeeds(harness, host, thread):
    host.outages["claude"] = ACCOUNT
    assert await thread.ask("one") == ["BindingReceipt.new", "Held.account"]
    await harness.thread("other").say("two")
    await harness.skip(HOUR)
    assert len(host.probes) == 1
    assert await thread.ask("!retry") == ["SimpleReply.retrying", "Held.account"]
    host.outages.clear()
    await thread.press(*thread.last(Held).actions)
    assert host.texts == ["one", "two"]


async def test_after_an_outage_one_task_goes_first(harness, host):
    host.outages["claude"] = QUOTA
    for title in "abc":
        await harness.thread(title).say(title)
    host.outages.clear()
    host.keep_runs_open()
    assert await harness.channel.ask("!retry") == ["SimpleReply.retrying"]
    assert host.texts == ["a"]
    await harness.continue_run(runs.ModelResponded())
    assert host.texts == ["a", "b", "c"]


async def test_a_run_from_before_an_outage_does_not_end_it(harness, host, thread):
    host.next_run()
    await thread.say("slow")
    host.next_run(QUOTA)
    await harness.thread("other").say("two")
    await harness.continue_run(runs.ToolFinished(""), DONE, run=host.runs[0])
    assert await harness.states() == ["done", "parked"]


async def test_a_run_from_before_an_outage_does_not_delay_the_recovery(harness, host, thread):
    host.next_run(runs.ToolStarted("Bash: a long build"))
    await thread.say("slow")
    host.next_run(QUOTA)
    await harness.thread("other").say("two")
    await harness.skip(MINUTE)
    assert await harness.states() == ["running", "done"]


async def test_a_provider_has_its_own_limit(harness, host):
    await harness.restart(providers=[{"name": "a", "max_parallel": 1}, {"name": "b"}])
    host.keep_runs_open()
    x, y, z = map(harness.thread, "xyz")
    await z.say("!provider B")
    for thread in (x, y, z):
        await thread.say(thread.title)
    assert (host.texts, used(host)) == (["x", "z"], ["a", "b"])


async def test_work_fails_over_in_order_and_only_where_the_project_says(harness, host, thread):
    await harness.restart(providers=THREE, projects={"shop": {"providers": ["c", "b"]}})
    await thread.say("!model big")
    host.outages["c"] = QUOTA
    assert await thread.ask("one") == ["FailedOver.away", "Answer"]
    assert await thread.ask("!provider a") == ["Unknown.provider"]
    del host.outages["c"]
    await harness.skip(MINUTE)
    assert await thread.ask("one more") == ["FailedOver.back", "Answer"]
    host.outages["c"] = QUOTA
    await harness.skip(HOUR)
    host.outages["b"] = QUOTA
    await thread.say("two")
    await harness.wait(10 * MINUTE)
    assert set(thread.unread()) == {"Parked.quota"} and len(thread.all(Parked)) <= 2
    del host.outages["c"]
    assert await thread.ask("!retry") == ["SimpleReply.retrying", "Answer"]
    models = [model for model, _ in itertools.groupby(r.spec.provider.model for r in host.runs)]
    assert (models, set(host.probes)) == (["b-1", "big"], {"b", "c"})


async def test_with_no_list_only_the_user_moves_work_off_the_first_provider(harness, host, thread):
    await harness.restart(providers=THREE)
    host.outages["a"] = QUOTA
    await thread.say("one")
    assert host.runs == []
    assert await thread.ask("!provider c") == ["Switched", "Answer"]
    host.outages.clear()
    await harness.skip(MINUTE)
    assert await thread.ask("!provider default") == ["Switched"]
    assert await thread.ask("two") == ["Answer"]
    assert used(host) == ["c", "a"]


async def test_a_mistyped_model_holds_its_own_iteration_alone(harness, host, thread):
    await thread.say("!model opsu")
    host.next_run(ACCOUNT)
    assert await thread.ask("one") == ["Held.account"]
    assert await harness.thread("other").ask("two") == ["BindingReceipt.new", "Answer"]
    assert await thread.ask("!model opus") == ["Switched", "Answer"]
    assert [run.spec.provider.model for run in host.runs] == ["opsu", "", "opus"]


async def test_a_wrong_model_or_provider_is_refused_and_default_undoes_a_choice(harness, host):
    await harness.restart(providers=THREE)
    thread = harness.thread()
    assert (
        await thread.ask("!model") == await thread.ask("!provider") == ["SimpleReply.no_iteration"]
    )
    await thread.say("!provider b")
    assert await thread.ask("!provider z") == ["Unknown.provider"]
    assert await thread.ask("!model --help me") == ["Misused"]
    await thread.say("!model big")
    for undo in ("!model", "!model default", "!provider default"):
        await thread.say(undo)
        await thread.say("go")
    routes = [(run.spec.provider.name, run.spec.provider.model) for run in host.runs]
    assert routes == [("b", "big"), ("b", "b-1"), ("a", "a-1")]
