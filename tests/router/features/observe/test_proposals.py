"""An anomaly that persists or recurs leads to a proposal, which can be applied and undone."""

from typing import get_args

import pytest

from bot.render.catalogue import Catalogue
from relay import runs
from relay.host import Leftover
from router.configuration import keys
from router.configuration.notices import OverrideList
from router.features.memory.governor.suggestions import make_room
from router.features.observe.advice import Adviser, setting_for
from router.features.observe.anomalies import Anomaly, AnomalyKind
from router.features.observe.metric_rows import MetricRow
from router.features.observe.notices import ProposalRequested
from router.features.observe.snapshot import midnight
from router.features.observe.store import MetricRows
from router.features.proposals.notices import ProposalEnded, Proposed
from router.model.notices import BindingReceipt
from router.model.settings import Settings
from router.model.surface import ForbiddenError, RejectedError
from tests.router.features.observe.harness import INTERVAL, rendered
from tests.router.harness import DAY, HOUR

SOON = {"propose_after": "5m", "limits": {"errors": 0}}


async def overrun(observer, thread):
    await observer.run(thread, runs.Failed("overran"))
    await observer.check()


async def propose_longer_runs(observer):
    thread = await observer.open(SOON)
    await overrun(observer, thread)
    await observer.check()
    return thread


async def wait_out_trial(observer):
    await observer.harness.skip(8 * DAY)


async def count_days(observer, metric, part, before, after):
    """Give each day of the weeks before and after today 20 runs, and so many events."""
    async with observer.harness.store.transaction() as tx:
        for day, count in [*zip(range(-7, 0), before, strict=True), *enumerate(after, 1)]:
            at = midnight(observer.settings, tx.now, day)
            events = MetricRow(metric, at, "shop", part, value=count)
            await MetricRows(tx).add([events, MetricRow("run", at, "shop", value=20)])


async def test_the_third_episode_opens_one_proposal_which_changes_nothing_by_itself(observer):
    thread = await observer.open({"limits": {"errors": 0}})
    for episode in range(4):
        await overrun(observer, thread)
        assert len(observer.channel.all(Proposed)) == (episode >= 2)
        await observer.check(3 * DAY)
    assert observer.proposal.change == {"key": "claude.max_run", "old": "4h", "new": "8h"}
    assert observer.settings.claude.max_run == 4 * HOUR


async def test_a_setting_holds_at_once_and_after_a_restart_until_the_user_edits_its_key(observer):
    thread = await propose_longer_runs(observer)
    await observer.approve()
    await thread.say("work")
    await observer.harness.restart(crash=True, claude={"max_parallel": 2})
    await wait_out_trial(observer)
    await thread.say("work")
    assert [run.spec.max_seconds / HOUR for run in observer.host.runs] == [4, 8, 8]
    assert (observer.proposal.state, observer.settings.claude.max_parallel) == ("applied", 2)
    await observer.channel.say("!overrides")
    assert "`claude.max_run` is `8h` by P0001" in rendered(observer.channel.last(OverrideList))

    await observer.harness.restart(claude={"max_run": "5h"})
    assert observer.channel.unread()[-1] == "OverrideEnded.edited"
    assert (observer.proposal.state, observer.settings.claude.max_run) == ("dropped", 5 * HOUR)
    await observer.harness.restart(claude={})
    assert observer.settings.claude.max_run == 4 * HOUR


async def test_a_setting_is_undone_on_evidence_and_its_anomaly_gets_another_proposal(observer):
    thread = await propose_longer_runs(observer)
    await observer.approve()
    assert observer.settings.claude.max_run == 8 * HOUR
    await count_days(observer, "error", "overran", [1] * 7, [4] * 7)
    await wait_out_trial(observer)
    assert "7/140 → 28/140" in rendered(observer.channel.last(ProposalEnded))
    await observer.harness.restart()
    assert observer.settings.claude.max_run == 4 * HOUR
    await overrun(observer, thread)
    await observer.check()
    rows = await observer.harness.rows("SELECT remedy, state FROM proposals")
    assert rows == [("setting", "undone"), ("request", "open")]


async def test_a_setting_is_kept_as_unproven_when_daily_outages_go_on_as_before(observer):
    await observer.open(SOON, claude={"max_parallel": 3})
    async with observer.harness.store.transaction() as tx:
        await MetricRows(tx).add([MetricRow("quota", tx.now, "shop", "claude")])
    await observer.harness.wait(3 * INTERVAL)
    await observer.approve()
    await count_days(observer, "quota", "claude", [1, 1, 1, 1, 1, 1, 0], [1] * 7)
    await wait_out_trial(observer)
    ended = observer.channel.last(ProposalEnded)
    assert (ended.why, observer.settings.claude.max_parallel) == ("unproven", 2)
    assert "6/140 → 7/140" in rendered(ended, "zh")


async def test_the_user_can_drop_a_setting_even_during_its_trial(observer):
    await propose_longer_runs(observer)
    await observer.approve()
    assert await observer.channel.ask("!overrides drop nothing") == ["Misused"]
    assert await observer.channel.ask("!overrides drop claude.max_run") == ["OverrideEnded.dropped"]
    await wait_out_trial(observer)
    assert (observer.proposal.state, observer.settings.claude.max_run) == ("dropped", 4 * HOUR)
    assert observer.channel.unread() == []


async def test_a_setting_that_the_user_has_changed_meanwhile_lapses(observer):
    await propose_longer_runs(observer)
    await observer.harness.restart(claude={"max_run": "1h"})
    assert ((await observer.approve()).state, observer.settings.claude.max_run) == ("lapsed", HOUR)


async def test_a_new_rule_only_monitors_and_so_has_no_trial(observer):
    thread = await observer.open(SOON)
    await thread.say("work")
    observer.machine.leftover_processes = (Leftover(1, "node", False),)
    await observer.harness.wait(3 * INTERVAL)
    await observer.approve()
    [rule] = (observer.root / "state/rules/ban").iterdir()
    assert "level: monitor" in rule.read_text()
    lines = ("npm start &", "make 2>&1 && make test &> log", "nohup ./serve")
    deeds = (runs.PendingToolCall("1", "Bash", line, line, is_shell=True) for line in lines)
    await observer.run(thread, *deeds, runs.Answered("done"))
    assert observer.host.runs[-1].replies == [runs.HookDecision("1")] * 3
    hits = await observer.harness.rows("SELECT text FROM events WHERE kind = 'rule_hit'")
    assert hits == [(lines[0],), (lines[2],)]
    assert observer.proposal.state == "applied"


async def test_a_pick_from_full_memory_does_not_wait_for_a_settings_trial(observer):
    await propose_longer_runs(observer)
    await observer.approve()
    for text in ("be brief", "wordy " * 300):
        await observer.channel.say(f"!memory add {text}")
    await observer.harness.wait(2 * INTERVAL)
    assert (await observer.channel.ask("!proposals 2 approve"))[-1] == "ProposalNote.pick"
    await observer.channel.say("!proposals 2 pick 1")
    assert (observer.root / "state/memories/MEMORY.md").read_text() == "be brief"
    states = await observer.harness.rows("SELECT state FROM proposals ORDER BY id")
    assert states == [("applying",), ("applied",)]


async def propose_a_request(observer):
    await observer.run(await observer.open(SOON), runs.Failed("error"))
    await observer.harness.wait(2 * INTERVAL)


async def test_a_request_goes_to_claude_as_shown_in_one_new_iteration_despite_a_crash(observer):
    await propose_a_request(observer)
    observer.harness.surface.faults[observer.channel.id] = ForbiddenError()
    await observer.approve()
    await observer.harness.restart(crash=True)
    observer.harness.surface.faults.clear()
    await observer.harness.restart()
    [post] = (post for post in observer.channel.posts if isinstance(post.notice, ProposalRequested))
    assert "p0001" in observer.harness.thread(place=post.id).last(BindingReceipt).name
    assert observer.host.texts[1:] == [observer.proposal.change["text"]]
    assert observer.proposal.state == "applied"


async def test_a_request_that_cannot_be_posted_fails_and_starts_nothing(observer):
    await propose_a_request(observer)
    observer.harness.surface.faults[observer.channel.id] = RejectedError()
    await observer.approve()
    assert await observer.harness.rows("SELECT state FROM proposals") == [("failed",)]
    assert len(observer.host.runs) == 1


@pytest.mark.parametrize("has_room", [True, False])
async def test_every_anomaly_has_a_change_even_where_no_setting_or_rule_can_help(
    observer, has_room
):
    async def entries(tx, book, evidence):
        return make_room("USER.md", ["an entry"], evidence)

    cramped = {"claude": {"max_parallel": 1}, "lifetimes": {"session_max": "1d"}}
    await observer.open(
        **{} if has_room else cramped | {"features": {"rules": False, "delivery": False}}
    )
    say = Catalogue(observer.settings)
    adviser = Adviser(lambda _, said: say(said.key, **said.fields), entries)
    async with observer.harness.store.transaction() as tx:
        found = [Anomaly(why, 2, 1, "s", "shop", "d") for why in get_args(AnomalyKind)]
        proposals = [await adviser.advise(observer.settings, tx, one) for one in found]
    assert all(rendered(Proposed(one), language) for one in proposals for language in ("zh", "en"))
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
    after = keys.with_value(before, *setting_for(before, Anomaly(why, 2, 1, subject, "", detail)))
    assert value(after) > value(before)
