"""Each indicator is fine within its limit, and an anomaly past it."""

from dataclasses import replace
from hashlib import sha256

import pytest

from relay import runs
from relay.agents.claude import wire
from relay.host import Leftover
from router.features.observe import reports
from router.features.observe.notices import Alert
from tests.codex import verdict
from tests.router.features.delivery.shop import DOCUMENTS, ShopProject, deliver
from tests.router.features.observe.harness import INTERVAL, ended_with_cost
from tests.router.harness import DAY, HOUR, MINUTE, QUOTA

DONE = runs.Answered("done")


def fact(seed, length):
    return "".join(sha256(f"{seed}{n}".encode()).hexdigest()[:7] + " " for n in range(300))[:length]


async def test_an_indicator_with_no_source_has_no_data_and_one_with_a_quiet_source_has_zero(
    observer,
):
    thread = await observer.open()
    await observer.check()
    indicators = await reports.current_indicators(observer.harness.router.app)
    assert len(indicators) == 12
    assert {value for r in indicators for value in (r.value, *r.trend)} == {None}

    await thread.say("work")
    await observer.check(2 * DAY)
    errors = await observer.read("errors")
    assert (errors.value, errors.trend[-4:]) == (0, (None, 0, None, 0))  # asleep for a day
    assert (await observer.read("cost")).value is None


@pytest.mark.parametrize(
    ("gains", "alerts"), [((210, 190, 210), []), ((210,) * 3, ["memory_growth"])]
)
async def test_memory_that_grows_for_three_days_in_a_row_is_an_anomaly(observer, gains, alerts):
    await observer.open()
    seen = []
    for day, gain in enumerate(gains):
        await observer.channel.say(f"!memory add {fact(day, gain)}")
        seen += await observer.check() + await observer.check(DAY)
    assert seen == alerts


@pytest.mark.parametrize("by_hand", [False, True])
async def test_full_memory_is_yellow_and_an_alert_only_where_the_user_was_not_told(
    observer, by_hand
):
    thread = await observer.open()
    await observer.channel.say(f"!memory add {fact(1, 1700)}")
    assert (await observer.check(), (await observer.read("memory")).state) == ([], "fine")
    if by_hand:
        (observer.root / "state/memories/MEMORY.md").write_text(fact(2, 1900))
        await thread.say("work")
    else:
        await observer.channel.say(f"!memory add {fact(2, 150)}")
    assert await observer.check() == ["memory_full"] * by_hand
    assert (await observer.read("memory")).state == "warning"


async def test_a_third_violation_in_a_week_is_an_anomaly_and_a_duplicate_is_none(observer):
    await observer.open()
    for text in ("be brief", "be brief", "shop uses Redis", "password: hunter2hunter2"):
        await observer.channel.say(f"!memory add {text}")
    assert await observer.check(3 * DAY) == []
    await observer.channel.say("!memory add shop is slow")
    assert await observer.check() == ["writes"]
    assert dict((await observer.read("writes")).parts) == {
        "project": 2,
        "secret": 1,
        "duplicate": 1,
    }


async def test_an_edit_a_withdrawal_and_a_steer_are_no_breach_of_delegation(observer):
    thread = await observer.open()
    await observer.run(thread, runs.ModelResponded())
    await thread.amend(await thread.say("frist"), "first")
    await thread.amend(await thread.say("never mind"), None)
    await thread.say("!steer and this")
    [steer] = observer.host.runs[0].replies
    await observer.harness.continue_run(
        wire.prompt_taken(steer.prompt), runs.Steered(steer.prompt.id), DONE
    )
    indicator = await observer.read("delegation")
    assert (indicator.value, indicator.parts) == (100, (("intact", 2),))


async def test_requests_that_are_changed_or_lost_on_two_days_in_a_row_are_an_anomaly(observer):
    thread = await observer.open()
    await thread.say("work")
    await observer.run(thread, runs.Failed("error", "it died as it started"))
    assert await observer.check() + await observer.check(DAY) == []
    observer.host.unscripted = lambda spec: [
        wire.prompt_taken(replace(spec.prompt, text="else")),
        DONE,
    ]
    await thread.say("work")
    assert await observer.check() == ["delegation"]
    assert (await observer.read("delegation")).trend[-2:] == (50, 0)


async def test_a_second_reset_of_a_session_in_a_day_is_an_anomaly_unless_asked_for(observer):
    thread, other = await observer.open(), observer.harness.thread("other")
    for place in (thread, other):
        await observer.run(place, runs.Compacted(), DONE)
        await observer.run(place, runs.Rejected("too_long", "too long"))
        await place.say("new session")
        await place.say("work")
    assert await observer.check() == []
    await observer.run(thread, runs.Rejected("too_long", "too long"))
    assert await observer.check() == ["sessions"]
    parts = {"session": 7, "rejected": 3, "asked": 2, "compaction": 2}
    indicator = await observer.read("sessions")
    assert (indicator.value, dict(indicator.parts)) == (3, parts)


async def test_rejections_trip_past_their_share_and_a_closing_check_is_not_reported_twice(observer):
    shop = ShopProject(observer.harness, observer.root)
    thread = await shop.open("codex", {"state_dir": observer.root / "state", "rules": {"scan": []}})
    shop.verdicts += [verdict(), verdict(), verdict(), verdict("fault"), verdict("fault")]
    for script in (DOCUMENTS, "touch a", "touch b", "touch c"):
        await shop.work(thread, script, deliver("T2"))
    assert (await observer.check(), (await observer.read("reviews")).value) == ([], 25)
    assert (await observer.read("closing")).state == "fine"
    await shop.work(thread, "touch d", deliver("T2"))
    assert await observer.check() == ["reviews"]
    assert dict((await observer.read("reviews")).parts) == {"T2": 5, "pass": 3, "reject": 2}

    await shop.work(thread, "git rm -rq features", deliver("T2"))
    assert (await observer.check(), (await observer.read("closing")).state) == ([], "anomaly")


async def test_a_rule_that_stays_unmet_is_an_anomaly_that_is_not_reported_twice(observer):
    (folder := observer.root / "state/rules/gap").mkdir(parents=True)
    (folder / "r1.md").write_text("---\nlevel: soft\nmatch: deploy\nrequire: smoke\n---\nSmoke.")
    thread = await observer.open()
    deeds = [
        runs.PendingToolCall("1", "Bash", line, line, is_shell=True) for line in ("deploy", "smoke")
    ]
    await observer.run(thread, *deeds, runs.TurnEnding("2"), DONE)
    assert (await observer.read("closing")).value == 0
    await observer.run(thread, deeds[0], runs.TurnEnding("2"), runs.TurnEnding("3"), DONE)
    assert await observer.check() == []
    indicator = await observer.read("closing")
    assert (indicator.state, indicator.parts) == ("anomaly", (("r1", 1),))


async def test_waiting_for_a_slot_is_slow_but_waiting_behind_ones_own_request_is_not(observer):
    thread = await observer.open(claude={"max_parallel": 1})
    await observer.run(thread, runs.ModelResponded())
    await thread.say("next")
    await observer.harness.skip(10 * MINUTE)
    await observer.harness.continue_run(DONE)
    assert await observer.check() == []
    assert (await observer.read("latency")).parts == (
        ("queue", 600),
        ("first_output", 0),
        ("total", 600),
    )

    await observer.run(thread, runs.ModelResponded())
    await observer.harness.thread("other").say("work")
    await observer.harness.skip(301)
    await observer.harness.continue_run(DONE)
    assert (await observer.check(), (await observer.read("latency")).value) == (["latency"], 301)


async def test_errors_trip_by_class_once_an_episode_even_across_a_restart(observer):
    thread = await observer.open({"limits": {"errors": 2}})

    async def fail(*causes):
        for cause in causes:
            await observer.run(thread, wire.prompt_taken(runs.Prompt("work")), runs.Failed(cause))
        return await observer.check()

    assert await fail("error", "error", "overran", "overran") == []
    assert await fail("error") == ["errors"]
    await observer.harness.restart(down_for=2 * HOUR)
    assert await fail("error") == []
    assert len(observer.channel.all(Alert)) == 1
    assert await observer.check(DAY) == []
    assert await fail("error", "error", "error") == ["errors"]


async def test_a_sixth_failure_of_a_probe_in_an_hour_is_reported_in_the_configured_channel(
    observer,
):
    probes = {"site": "http://127.0.0.1:1/?key=k", "db": "pg_isready"}
    await observer.open({"probes": probes, "channel": 55})
    assert (await observer.read("links")).value == 0
    observer.machine.probes_pass, alerts = False, observer.harness.thread(place=55)
    await observer.harness.wait(5 * INTERVAL)
    assert alerts.unread() == []
    await observer.harness.wait(3 * INTERVAL)
    assert {alert.anomaly.subject for alert in alerts.all(Alert)} == set(probes)
    assert alerts.unread() == ["Alert"] * 2 and not observer.channel.all(Alert)


async def test_twice_the_usual_cost_is_an_anomaly_only_after_a_week(observer):
    thread, seen = await observer.open({"limits": {"resets": 9}}), []
    for dollars in (1, 1, 9, 1, 1, 1, 1, 1.9, 2.1):
        await observer.harness.skip(DAY)
        await observer.run(thread, ended_with_cost(dollars))
        seen.append(await observer.check())
    assert seen == [[]] * 8 + [["cost"]]


async def test_configured_prices_replace_the_estimate_and_each_run_counts_once(observer):
    prices = {"kimi": {"input": 1, "output": 4, "cache_read": 0.1}}
    thread = await observer.open(
        {"prices": prices}, providers=[{"name": "kimi"}, {"name": "other"}]
    )
    for _ in range(2):
        await observer.run(
            thread,
            ended_with_cost(
                99, **dict.fromkeys(("input", "output", "cache_read", "cache_write"), 10**6)
            ),
        )
    await thread.say("!provider other")
    await observer.run(thread, ended_with_cost(0.5, input=10))
    parts = dict((await observer.read("cost")).parts)
    assert parts == pytest.approx({"shop · kimi": 12.2, "shop · other": 0.5})


async def test_a_process_that_stays_is_an_anomaly_and_one_that_is_exiting_is_not(observer):
    await (await observer.open()).say("work")
    observer.machine.leftover_processes = (Leftover(5, "git", False),)
    assert await observer.check() == []
    observer.machine.leftover_processes = (Leftover(6, "chrome", True), Leftover(7, "chrome", True))
    assert await observer.check() == []
    assert await observer.check() == ["processes_browsers"]
    assert (await observer.read("processes")).parts == (("chrome", 2),)
    observer.machine.leftover_processes = ()
    await observer.check()
    assert (await observer.read("processes")).value == 0


async def test_a_quota_outage_counts_once_however_often_it_is_probed_and_is_not_reported_twice(
    observer,
):
    thread = await observer.open()
    await thread.say("work")
    assert (await observer.read("quota")).state == "fine"
    observer.host.outages["claude"] = QUOTA
    await thread.say("work")
    assert await observer.check() + await observer.check() == []
    indicator = await observer.read("quota")
    assert (indicator.state, indicator.parts) == ("anomaly", (("claude", 1),))
    assert len(observer.host.probes) > 2 and (await observer.read("errors")).value == 0
