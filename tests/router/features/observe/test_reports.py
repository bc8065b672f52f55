"""Reports, the daily overview, and what is kept of old events."""

import sqlite3
from datetime import UTC, datetime

import pytest

from bot.render.features.observe import sparkline
from relay import runs
from router.execution.prompts import HANDOFF_KINDS
from router.features.memory.history import KINDS
from router.features.observe import reports, rollup
from router.features.observe.notices import DailyOverview, Report
from router.model.events import RequestAccepted
from router.model.settings import Settings
from router.runtime.scheduler import cron
from tests.router.features.observe.harness import ended_with_cost, rendered
from tests.router.harness import DAY, HOUR, asking


def test_a_sparkline_tells_no_data_from_zero_and_zero_from_little():
    assert sparkline((None, 0, 1, 50, 100)) == "·▁▂▄▇"
    assert (sparkline((0, 0)), sparkline((50,), 100), sparkline((None,))) == ("▁▁", "▄", "")


def test_a_job_does_not_run_again_in_the_hour_that_repeats_when_the_clocks_go_back():
    again = datetime(2026, 11, 1, 6, 10, tzinfo=UTC).timestamp()
    assert cron(Settings(timezone="America/New_York"), "30 1 * * *", again) > again


async def test_the_weekly_report_keeps_an_anomaly_red_that_is_over_and_full_memory_yellow(observer):
    thread = await observer.open({"weekly": "0 9 * * 1", "limits": {"errors": 0}})
    await observer.run(thread, runs.Failed("error"))
    await observer.channel.say("!memory add " + "wordy " * 300)
    await observer.check()
    assert not observer.channel.all(Report)
    await observer.harness.restart(down_for=4 * DAY)
    await observer.channel.say("!report")
    weekly, now = map(rendered, observer.channel.all(Report))
    assert "🔴 Errors **0**" in weekly and "🟢 Errors **0**" in now
    assert "🟡 Memory usage **81%**\n-# `·········▆▆▆▆▆` MEMORY.md 81%" in weekly
    assert "⚪ Cost **no data**\n🟢" in now and len(weekly) < 2000


async def test_a_report_names_errors_in_words_and_leaves_out_settings_that_the_file_lacks(observer):
    thread = await observer.open({})
    await observer.run(thread, runs.Failed("overran"))
    await observer.channel.say("!config setup make")
    await observer.channel.say("!report")
    report = rendered(observer.channel.last(Report))
    assert "overran" not in report and "setup" not in report and "Errors **1**" in report


async def test_the_daily_overview_puts_what_waits_first_and_is_silent_with_nothing(observer):
    thread = await observer.open({"daily": "0 9 * * *"})
    await observer.harness.skip(DAY)
    await observer.harness.thread("search").say("work")
    await observer.run(thread, asking("Which?"))
    assert not observer.channel.all(DailyOverview)
    await observer.harness.skip(DAY)
    assert rendered(observer.channel.last(DailyOverview)).replace(" \n", "\n").splitlines()[1:] == [
        "👉 `2026-08-29-login` waiting for your answer",
        "- `2026-08-29-search` idle",
    ]
    await thread.say("stop")
    await thread.say("sent while the bot was down", age=9 * DAY)
    await observer.harness.skip(DAY)
    assert "login` has messages set aside" in rendered(observer.channel.last(DailyOverview))
    await thread.say("!backlog drop")
    await observer.harness.skip(3 * DAY + HOUR)
    observer.channel.unread()
    await observer.harness.skip(DAY)
    assert observer.channel.unread() == []


async def test_the_rollup_keeps_the_values_the_records_and_rising_ids(observer):
    thread, harness = (
        await observer.open({"keep_for": "2d"}, timezone="Asia/Kathmandu"),
        observer.harness,
    )
    for dollars in (1, 2, 3):
        await observer.run(thread, ended_with_cost(dollars))
        await observer.channel.say(f"!memory add {'abc'[dollars - 1] * 22}")
        await harness.skip(HOUR)
    before = await reports.current_indicators(harness.router.app)
    tags = tuple(kind.tag for kind in (*KINDS, *HANDOFF_KINDS, RequestAccepted))
    records = f"SELECT * FROM events WHERE kind IN {tags} ORDER BY id"
    kept, [(last,)] = await harness.rows(records), await harness.rows("SELECT max(id) FROM events")

    await harness.skip(3 * DAY)
    await rollup.roll_up(harness.router.app)
    after = await reports.current_indicators(harness.router.app)
    assert [r.trend[-4] for r in after] == [r.trend[-1] for r in before]
    assert await harness.rows("SELECT count(*) FROM events WHERE kind IN ('run', 'task')") == [(2,)]
    assert await harness.rows("SELECT value FROM tallies WHERE metric = 'cost'") == [(6,)]
    assert await harness.rows(records) == kept

    await observer.run(thread, ended_with_cost(4))
    assert (await harness.rows(records))[len(kept)][0] > last
    assert (await observer.read("cost")).value == 4
    with pytest.raises(sqlite3.IntegrityError):
        await harness.rows("DELETE FROM events WHERE id > ?", last)
