"""Each point stays quiet within its limit, and trips past it."""

from dataclasses import replace
from hashlib import sha256

import pytest

from relay import runs
from relay.agents.claude import wire
from relay.host import Leftover
from router.features.observe import points
from router.features.observe.notices import Alert
from tests.codex import verdict
from tests.router.features.delivery.shop import DOCUMENTS, Shop, deliver
from tests.router.features.observe.watch import ROUND, spent
from tests.router.harness import DAY, HOUR, MINUTE, QUOTA

DONE = runs.Answered("done")


def fact(seed, length):
    return "".join(sha256(f"{seed}{n}".encode()).hexdigest()[:7] + " " for n in range(300))[:length]


async def test_a_point_with_no_source_has_no_data_and_one_with_a_quiet_source_has_zero(watch):
    thread = await watch.open()
    await watch.round()
    readings = await points.read(watch.harness.router.app)
    assert len(readings) == 12
    assert {value for r in readings for value in (r.value, *r.trend)} == {None}

    await thread.say("work")
    await watch.round(2 * DAY)
    errors = await watch.read("errors")
    assert (errors.value, errors.trend[-4:]) == (0, (None, 0, None, 0))  # asleep for a day
    assert (await watch.read("cost")).value is None


@pytest.mark.parametrize(
    ("gains", "alerts"), [((210, 190, 210), []), ((210,) * 3, ["memory_growth"])]
)
async def test_memory_that_grows_for_three_days_running_is_an_anomaly(watch, gains, alerts):
    await watch.open()
    seen = []
    for day, gain in enumerate(gains):
        await watch.channel.say(f"!memory add {fact(day, gain)}")
        seen += await watch.round() + await watch.round(DAY)
    assert seen == alerts


@pytest.mark.parametrize("by_hand", [False, True])
async def test_full_memory_is_yellow_and_an_alert_only_where_the_user_was_not_told(watch, by_hand):
    thread = await watch.open()
    await watch.channel.say(f"!memory add {fact(1, 1700)}")
    assert (await watch.round(), (await watch.read("memory")).state) == ([], "fine")
    if by_hand:
        (watch.root / "state/memories/MEMORY.md").write_text(fact(2, 1900))
        await thread.say("work")
    else:
        await watch.channel.say(f"!memory add {fact(2, 150)}")
    assert await watch.round() == ["memory_full"] * by_hand
    assert (await watch.read("memory")).state == "warning"


async def test_a_third_violation_in_a_week_is_an_anomaly_and_a_duplicate_is_none(watch):
    await watch.open()
    for text in ("be brief", "be brief", "shop uses Redis", "password: hunter2hunter2"):
        await watch.channel.say(f"!memory add {text}")
    assert await watch.round(3 * DAY) == []
    await watch.channel.say("!memory add shop is slow")
    assert await watch.round() == ["writes"]
    assert dict((await watch.read("writes")).parts) == {"project": 2, "secret": 1, "duplicate": 1}


async def test_an_edit_a_withdrawal_and_a_steer_are_no_breach_of_delegation(watch):
    thread = await watch.open()
    await watch.run(thread, runs.ModelSpoke())
    await thread.amend(await thread.say("frist"), "first")
    await thread.amend(await thread.say("never mind"), None)
    await thread.say("!steer and this")
    [steer] = watch.host.runs[0].replies
    await watch.harness.continue_run(wire.handed(steer.prompt), runs.Steered(steer.prompt.id), DONE)
    reading = await watch.read("delegation")
    assert (reading.value, reading.parts) == (100, (("intact", 2),))


async def test_requests_that_are_changed_or_lost_on_two_days_running_are_an_anomaly(watch):
    thread = await watch.open()
    await thread.say("work")
    await watch.run(thread, runs.Failed("error", "it died as it started"))
    assert await watch.round() + await watch.round(DAY) == []
    watch.host.unscripted = lambda spec: [wire.handed(replace(spec.prompt, text="else")), DONE]
    await thread.say("work")
    assert await watch.round() == ["delegation"]
    assert (await watch.read("delegation")).trend[-2:] == (50, 0)


async def test_a_second_reset_of_a_session_in_a_day_is_an_anomaly_unless_asked_for(watch):
    thread, other = await watch.open(), watch.harness.thread("other")
    for place in (thread, other):
        await watch.run(place, runs.Compacted(), DONE)
        await watch.run(place, runs.Rejected("too_long", "too long"))
        await place.say("new session")
        await place.say("work")
    assert await watch.round() == []
    await watch.run(thread, runs.Rejected("too_long", "too long"))
    assert await watch.round() == ["sessions"]
    parts = {"session": 7, "rejected": 3, "asked": 2, "compaction": 2}
    reading = await watch.read("sessions")
    assert (reading.value, dict(reading.parts)) == (3, parts)


async def test_rejections_trip_past_their_share_and_a_closing_check_is_not_told_twice(watch):
    shop = Shop(watch.harness, watch.root)
    thread = await shop.open("codex", {"state_dir": watch.root / "state", "rules": {"scan": []}})
    shop.verdicts += [verdict(), verdict(), verdict(), verdict("fault"), verdict("fault")]
    for script in (DOCUMENTS, "touch a", "touch b", "touch c"):
        await shop.work(thread, script, deliver("T2"))
    assert (await watch.round(), (await watch.read("reviews")).value) == ([], 25)
    assert (await watch.read("closing")).state == "fine"
    await shop.work(thread, "touch d", deliver("T2"))
    assert await watch.round() == ["reviews"]
    assert dict((await watch.read("reviews")).parts) == {"T2": 5, "pass": 3, "reject": 2}

    await shop.work(thread, "git rm -rq features", deliver("T2"))
    assert (await watch.round(), (await watch.read("closing")).state) == ([], "anomaly")


async def test_a_rule_that_stays_unmet_is_an_anomaly_that_is_not_told_twice(watch):
    (folder := watch.root / "state/rules/gap").mkdir(parents=True)
    (folder / "r1.md").write_text("---\nlevel: soft\nmatch: deploy\nrequire: smoke\n---\nSmoke.")
    thread = await watch.open()
    deeds = [
        runs.PendingToolCall("1", "Bash", line, line, is_shell=True) for line in ("deploy", "smoke")
    ]
    await watch.run(thread, *deeds, runs.TurnEnding("2"), DONE)
    assert (await watch.read("closing")).value == 0
    await watch.run(thread, deeds[0], runs.TurnEnding("2"), runs.TurnEnding("3"), DONE)
    assert await watch.round() == []
    reading = await watch.read("closing")
    assert (reading.state, reading.parts) == ("anomaly", (("r1", 1),))


async def test_waiting_for_a_slot_is_slow_but_waiting_behind_ones_own_request_is_not(watch):
    thread = await watch.open(claude={"max_parallel": 1})
    await watch.run(thread, runs.ModelSpoke())
    await thread.say("next")
    await watch.harness.skip(10 * MINUTE)
    await watch.harness.continue_run(DONE)
    assert await watch.round() == []
    assert (await watch.read("latency")).parts == (
        ("queue", 600),
        ("first_output", 0),
        ("total", 600),
    )

    await watch.run(thread, runs.ModelSpoke())
    await watch.harness.thread("other").say("work")
    await watch.harness.skip(301)
    await watch.harness.continue_run(DONE)
    assert (await watch.round(), (await watch.read("latency")).value) == (["latency"], 301)


async def test_errors_trip_by_class_once_an_episode_even_across_a_restart(watch):
    thread = await watch.open({"limits": {"errors": 2}})

    async def fail(*causes):
        for cause in causes:
            await watch.run(thread, wire.handed(runs.Prompt("work")), runs.Failed(cause))
        return await watch.round()

    assert await fail("error", "error", "overran", "overran") == []
    assert await fail("error") == ["errors"]
    await watch.harness.restart(down_for=2 * HOUR)
    assert await fail("error") == []
    assert len(watch.channel.all(Alert)) == 1
    assert await watch.round(DAY) == []
    assert await fail("error", "error", "error") == ["errors"]


async def test_a_sixth_failure_of_a_probe_in_an_hour_is_told_in_the_configured_channel(watch):
    probes = {"site": "http://127.0.0.1:1/?key=k", "db": "pg_isready"}
    await watch.open({"probes": probes, "channel": 55})
    assert (await watch.read("links")).value == 0
    watch.machine.answers, alerts = False, watch.harness.thread(place=55)
    await watch.harness.wait(5 * ROUND)
    assert alerts.unread() == []
    await watch.harness.wait(3 * ROUND)
    assert {alert.anomaly.subject for alert in alerts.all(Alert)} == set(probes)
    assert alerts.unread() == ["Alert"] * 2 and not watch.channel.all(Alert)


async def test_twice_the_usual_cost_is_an_anomaly_only_after_a_week(watch):
    thread, seen = await watch.open({"limits": {"resets": 9}}), []
    for dollars in (1, 1, 9, 1, 1, 1, 1, 1.9, 2.1):
        await watch.harness.skip(DAY)
        await watch.run(thread, spent(dollars))
        seen.append(await watch.round())
    assert seen == [[]] * 8 + [["cost"]]


async def test_configured_prices_replace_the_estimate_and_each_run_counts_once(watch):
    prices = {"kimi": {"input": 1, "output": 4, "cache_read": 0.1}}
    thread = await watch.open({"prices": prices}, providers=[{"name": "kimi"}, {"name": "other"}])
    for _ in range(2):
        await watch.run(
            thread,
            spent(99, **dict.fromkeys(("input", "output", "cache_read", "cache_write"), 10**6)),
        )
    await thread.say("!provider other")
    await watch.run(thread, spent(0.5, input=10))
    parts = dict((await watch.read("cost")).parts)
    assert parts == pytest.approx({"shop · kimi": 12.2, "shop · other": 0.5})


async def test_a_process_that_stays_is_an_anomaly_and_one_on_its_way_out_is_not(watch):
    await (await watch.open()).say("work")
    watch.machine.left = (Leftover(5, "git", False),)
    assert await watch.round() == []
    watch.machine.left = (Leftover(6, "chrome", True), Leftover(7, "chrome", True))
    assert await watch.round() == []
    assert await watch.round() == ["processes_browsers"]
    assert (await watch.read("processes")).parts == (("chrome", 2),)
    watch.machine.left = ()
    await watch.round()
    assert (await watch.read("processes")).value == 0


async def test_a_quota_outage_counts_once_however_often_it_is_probed_and_is_not_told_twice(watch):
    thread = await watch.open()
    await thread.say("work")
    assert (await watch.read("quota")).state == "fine"
    watch.host.outages["claude"] = QUOTA
    await thread.say("work")
    assert await watch.round() + await watch.round() == []
    reading = await watch.read("quota")
    assert (reading.state, reading.parts) == ("anomaly", (("claude", 1),))
    assert len(watch.host.probes) > 2 and (await watch.read("errors")).value == 0
