"""Rejections and outages that last: no tight loop, and the user is asked at the right time."""

from relay import runs
from router.model.notices import Held, LongOutage
from tests.router.harness import HOUR, MINUTE, QUOTA

INVALID = runs.Rejected("unknown", "Invalid request Error")
TOO_LONG = runs.Rejected("too_long", "prompt is too long")
ACCEPTED = [runs.Answered("ok")]


async def test_runs_that_fail_although_their_trials_pass_become_an_outage(harness, host, thread):
    await thread.say("one")
    host.unscripted = lambda spec: ACCEPTED if spec.is_trial else [INVALID]
    assert await thread.ask("two") == []
    await harness.wait(5)
    assert thread.unread() == ["Parked.unknown"] and len(host.runs) == 1 + 4 + 3
    host.unscripted = lambda _: ACCEPTED
    await harness.wait(MINUTE)
    assert thread.unread()[-1] == "Answer" and host.runs[-1].spec.session == host.runs[0].session


async def test_a_full_session_gives_way_to_a_new_one_at_once(host, thread):
    await thread.say("one")
    host.unscripted = lambda spec: [TOO_LONG] if spec.session else ACCEPTED
    assert await thread.ask("two") == ["SessionReset.rejected", "Answer"]
    assert "re: one" in host.runs[-1].spec.system


async def test_a_request_that_is_too_long_for_any_session_costs_none(host, thread):
    await thread.say("one")
    host.unscripted = lambda spec: [TOO_LONG] if spec.prompt.text == "a book" else ACCEPTED
    assert await thread.ask("a book") == ["TaskFailed.rejected"]
    assert await thread.ask("three") == await thread.ask("four") == ["Answer"]
    three, four = (run.spec for run in host.runs[-2:])
    assert three.session == host.runs[0].session and three.resume_at and not four.resume_at


async def test_an_image_that_the_agent_has_dropped_is_reported(host, thread):
    host.next_run(runs.Rejected("media", "an image could not be processed"))
    assert await thread.ask("look") == ["BindingReceipt.new", "LeftOut.media", "Answer"]


async def test_a_quota_in_the_middle_of_the_search_is_waited_out(harness, host, thread):
    await thread.say("one")
    host.next_run(TOO_LONG)
    host.next_run(QUOTA)
    assert await thread.ask("two") == ["Parked.quota"]
    await harness.restart(crash=True)
    await harness.wait(MINUTE)
    assert thread.unread() == ["SessionReset.rejected", "SimpleReply.provider_back", "Answer"]


async def test_an_unexplained_outage_asks_once_after_an_hour_and_continues(harness, host, thread):
    down = runs.ProviderDown(runs.OutageKind.DOWN, "error 7", "probe", is_explained=False)
    host.outages["claude"], other = down, harness.thread("other")
    await thread.say("one")
    await other.say("two")
    await harness.wait(HOUR - MINUTE)
    await harness.restart(crash=True)
    assert not thread.all(LongOutage) + other.all(LongOutage)
    await harness.wait(3 * HOUR)
    [asked] = thread.all(LongOutage) + other.all(LongOutage)
    assert asked.message == "error 7" and HOUR <= asked.seconds <= HOUR + 10 * MINUTE
    host.outages.clear()
    await harness.wait(10 * MINUTE)
    assert await harness.states() == ["done", "done"]


async def test_a_long_quota_outage_asks_nothing(harness, host, thread):
    host.outages["claude"] = QUOTA
    await thread.say("one")
    await harness.wait(2 * HOUR)
    assert thread.unread() == ["BindingReceipt.new", "Parked.quota"]


async def test_a_refusal_that_may_pass_is_retried_before_the_user_is_asked(harness, host, thread):
    unverified = runs.ProviderDown(
        runs.OutageKind.ACCOUNT, "unable to verify", fix="plan", may_pass=True
    )
    host.next_run(unverified)
    await thread.say("one")
    await harness.wait(5)
    assert thread.unread() == ["BindingReceipt.new", "Answer"]

    host.outages["claude"] = unverified
    await thread.say("two")
    await harness.wait(HOUR)
    assert thread.unread() == ["Parked.unknown", "Held.account"] and thread.last(Held).fix == "plan"
