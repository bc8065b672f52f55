"""A schedule runs `!reflect` and `!report` itself, and no other command."""

import pytest

from bot.features import features
from router.features.memory.notices import Reflected
from router.features.schedules.store import Schedules
from router.model.settings import Settings
from tests.router.features.memory.memory_harness import citing
from tests.router.harness import DAY, HOUR, QUOTA, USER, add_stored_event


async def restart(harness, **switches):
    harness.settings["features"] = {"delivery": False, "rules": False} | switches
    harness.features = features(Settings(**harness.settings))[1:]
    await harness.restart()


@pytest.fixture(autouse=True)
async def _with_history(harness, host, tmp_path):
    harness.settings["state_dir"] = tmp_path / "state"
    host.unscripted = citing
    await restart(harness)
    async with harness.store.transaction() as tx:
        await add_stored_event(tx, "result", "Sessions go in Redis")


async def test_a_weekly_reflection_runs_and_its_text_does_not_go_to_claude(harness, host, thread):
    await thread.say('!schedule "30 6 * * 1" !reflect weekly')
    await harness.skip(3 * DAY)
    assert host.runs and all(run.spec.bare for run in host.runs)
    assert await harness.rows("SELECT template, place FROM inquiries") == [("weekly", thread.id)]
    assert await harness.rows("SELECT id FROM tasks") == []


async def test_a_report_is_posted_once_for_each_time(harness, host, thread):
    await thread.ask('!schedule "0 * * * *" ！ＲＥＰＯＲＴ')
    await harness.skip(HOUR)
    await harness.restart(crash=True)
    assert thread.unread() == ["Scheduled.sent", "Report.now"] and host.texts == []


async def test_reflections_do_not_pile_up_during_an_outage(harness, host, thread):
    await thread.say('!schedule "0 * * * *" !reflect redis --budget low')
    host.outages["claude"] = QUOTA
    for _ in range(3):
        await harness.skip(HOUR)
    await thread.say("!schedule remove 1")
    del host.outages["claude"]
    await harness.skip(HOUR)
    assert len(thread.all(Reflected)) == 1 and thread.posts[-1].pinged == USER


async def test_any_other_command_or_a_bad_argument_is_refused_at_once(harness, thread):
    for text, refusal in (
        ("!config set max_parallel 9", "ScheduleNote.command"),
        ("！model opus", "ScheduleNote.command"),
        ("!reports", "ScheduleNote.command"),
        ("!report\n!model opus", "Misused"),
        ("!reflect", "Misused"),
        ("!reflect weekly --budget huge", "MemoryNote.bad_budget"),
    ):
        assert await thread.ask(f'!schedule "0 * * * *" {text}') == [refusal]
    assert await harness.rows("SELECT id FROM schedules") == []


@pytest.mark.parametrize("stored", ["!reflect weekly", "!model opus"])
async def test_a_stored_command_that_cannot_run_pauses_its_schedule(harness, host, thread, stored):
    await thread.ask('!schedule "0 * * * *" !reflect weekly')
    async with harness.store.transaction() as tx:
        await Schedules(tx).update(await Schedules(tx).get(1), text=stored)
    await restart(harness, memory=False)
    await harness.skip(HOUR)
    assert thread.unread() == ["SchedulePaused.command"] and host.runs == []
