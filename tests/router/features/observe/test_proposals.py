"""From an anomaly that lasts or recurs to a change, and back."""

from typing import get_args

import pytest

from bot.render.catalogue import Catalogue
from relay import runs
from relay.host import Leftover
from router.features.observe import overrides
from router.features.observe.advice import Adviser, setting_for
from router.features.observe.anomalies import Anomaly, Why
from router.features.observe.notices import Commissioned, OverrideList
from router.features.proposals.store import Proposed
from router.model.notices import Receipt
from router.model.settings import Settings
from router.model.surface import ForbiddenError, RejectedError
from tests.router.features.observe.watch import ROUND, shown
from tests.router.harness import DAY, HOUR, MINUTE

SOON = {"propose_after": "5m", "trial_for": "4h", "limits": {"errors": 0}}


async def overrun(watch, thread):
    await watch.run(thread, runs.Failed("overran"))
    await watch.round()


async def propose_longer_runs(watch):
    thread = await watch.open(SOON)
    await overrun(watch, thread)
    await watch.round()
    return thread


async def see_out(watch):
    for _ in range(4):
        await watch.harness.skip(HOUR)


async def test_the_third_episode_opens_one_proposal_which_changes_nothing_by_itself(watch):
    thread = await watch.open({"limits": {"errors": 0}})
    for episode in range(4):
        await overrun(watch, thread)
        assert len(watch.channel.all(Proposed)) == (episode >= 2)
        await watch.round(3 * DAY)
    assert watch.proposal.change == {"key": "claude.max_run", "old": "4h", "new": "8h"}
    assert watch.settings.claude.max_run == 4 * HOUR


async def test_a_setting_holds_at_once_and_after_a_restart_until_the_user_edits_its_key(watch):
    thread = await propose_longer_runs(watch)
    await watch.approve()
    await thread.say("work")
    await watch.harness.restart(crash=True, claude={"max_parallel": 2})
    await see_out(watch)
    await thread.say("work")
    assert [run.spec.max_seconds / HOUR for run in watch.host.runs] == [4, 8, 8]
    assert (watch.proposal.state, watch.settings.claude.max_parallel) == ("applied", 2)
    await watch.channel.say("!overrides")
    assert "`claude.max_run` is `8h` by P0001" in shown(watch.channel.last(OverrideList))

    await watch.harness.restart(claude={"max_run": "5h"})
    assert watch.channel.unread()[-1] == "OverrideEnded.edited"
    assert (watch.proposal.state, watch.settings.claude.max_run) == ("lapsed", 5 * HOUR)
    await watch.harness.restart(claude={})
    assert watch.settings.claude.max_run == 4 * HOUR


async def test_a_setting_is_taken_back_if_things_get_worse(watch):
    thread = await propose_longer_runs(watch)
    await watch.approve()
    assert watch.settings.claude.max_run == 8 * HOUR
    for _ in range(3):
        await overrun(watch, thread)
    await see_out(watch)
    assert (watch.proposal.state, watch.settings.claude.max_run) == ("undone", 4 * HOUR)
    await watch.harness.restart()
    assert watch.settings.claude.max_run == 4 * HOUR


async def test_the_user_can_drop_a_setting_even_during_its_trial(watch):
    await propose_longer_runs(watch)
    await watch.approve()
    assert await watch.channel.ask("!overrides drop nothing") == ["Misused"]
    assert await watch.channel.ask("!overrides drop claude.max_run") == ["OverrideEnded.dropped"]
    await see_out(watch)
    assert (watch.proposal.state, watch.settings.claude.max_run) == ("lapsed", 4 * HOUR)
    assert watch.channel.unread() == []


async def test_a_setting_that_the_user_has_changed_meanwhile_fails_its_gate(watch):
    await propose_longer_runs(watch)
    await watch.harness.restart(claude={"max_run": "1h"})
    assert ((await watch.approve()).state, watch.settings.claude.max_run) == ("failed", HOUR)


async def test_a_new_rule_only_monitors_and_is_removed_if_things_get_worse(watch):
    thread = await watch.open(SOON)
    await thread.say("work")
    watch.machine.left = (Leftover(1, "node", False),)
    await watch.harness.wait(3 * ROUND)
    await watch.approve()
    [rule] = (watch.root / "state/rules/ban").iterdir()
    assert "level: monitor" in rule.read_text()
    lines = ("npm start &", "make 2>&1 && make test &> log", "nohup ./serve")
    deeds = (runs.PendingToolCall("1", "Bash", line, line, is_shell=True) for line in lines)
    await watch.run(thread, *deeds, runs.Answered("done"))
    assert watch.host.runs[-1].replies == [runs.HookDecision("1")] * 3
    hits = await watch.harness.rows("SELECT text FROM events WHERE kind = 'rule_hit'")
    assert hits == [(lines[0],), (lines[2],)]

    watch.machine.left += (Leftover(2, "node", False),)
    await watch.round()
    await watch.round()
    await watch.harness.skip(HOUR)
    await watch.harness.wait(MINUTE)
    assert watch.proposal.state == "undone" and not rule.exists()


async def test_memory_that_stays_full_gives_up_its_longest_entry_to_the_history(watch):
    await watch.open(SOON)
    for text in ("be brief", "wordy " * 300):
        await watch.channel.say(f"!memory add {text}")
    await watch.harness.wait(2 * ROUND)
    assert (await watch.approve()).state == "applied"
    assert (watch.root / "state/memories/MEMORY.md").read_text() == "be brief"
    assert await watch.channel.ask("!search wordy") == ["Found.search"]


async def propose_a_request(watch):
    await watch.run(await watch.open(SOON), runs.Failed("error"))
    await watch.harness.wait(2 * ROUND)


async def test_a_request_goes_to_claude_as_shown_in_one_new_iteration_despite_a_crash(watch):
    await propose_a_request(watch)
    watch.harness.surface.faults[watch.channel.id] = ForbiddenError()
    await watch.approve()
    await watch.harness.restart(crash=True)
    watch.harness.surface.faults.clear()
    await watch.harness.restart()
    [post] = (post for post in watch.channel.posts if isinstance(post.notice, Commissioned))
    assert "p0001" in watch.harness.thread(place=post.id).last(Receipt).name
    assert watch.host.texts[1:] == [watch.proposal.change["text"]]
    assert watch.proposal.state == "applied"


async def test_a_request_that_cannot_be_posted_fails_and_starts_nothing(watch):
    await propose_a_request(watch)
    watch.harness.surface.faults[watch.channel.id] = RejectedError()
    await watch.approve()
    assert await watch.harness.rows("SELECT state FROM proposals") == [("failed",)]
    assert len(watch.host.runs) == 1


@pytest.mark.parametrize("has_room", [True, False])
async def test_every_anomaly_has_a_change_even_where_no_setting_or_rule_can_help(watch, has_room):
    async def entries(tx, book):
        return ["an entry"]

    cramped = {"claude": {"max_parallel": 1}, "lifetimes": {"session_max": "1d"}}
    await watch.open(**{} if has_room else cramped | {"features": {"rules": False}})
    say = Catalogue(watch.settings)
    adviser = Adviser(lambda said: say(said.key, **said.fields), entries)
    async with watch.harness.store.transaction() as tx:
        found = [Anomaly(why, 2, 1, "s", "shop", "d") for why in get_args(Why)]
        proposals = [await adviser.advise(watch.settings, tx, one) for one in found]
    assert all(shown(Proposed(one), language) for one in proposals for language in ("zh", "en"))
    more = {"setting", "rule"} if has_room else set()
    assert {one.remedy for one in proposals} == {"memory", "request", *more}


@pytest.mark.parametrize(
    ("why", "subject", "detail", "key"),
    [
        ("sessions", "", "idle", "lifetimes.session_idle"),
        ("sessions", "", "max", "lifetimes.session_max"),
        ("latency", "", "queue", "claude.max_parallel"),
        ("errors", "stalled", "", "claude.stall_after"),
        ("errors", "down", "", "backoff.max"),
    ],
)
def test_a_limit_that_keeps_being_met_is_proposed_higher(why, subject, detail, key):
    def value(settings):
        section, name = key.split(".")
        return getattr(getattr(settings, section), name)

    before = Settings()
    after = overrides.changed(before, *setting_for(before, Anomaly(why, 2, 1, subject, "", detail)))
    assert value(after) > value(before)
