"""A clock that was far ahead, and is put right, silences nothing."""

import anyio
import pytest

from bot.features import features
from router.features.gates import breaker
from router.features.gates.changes import Change
from router.model import clock
from router.model.notices import Answer
from router.model.settings import Settings
from tests.router.harness import DAY, HOUR, QUOTA


@pytest.fixture(params=["while it runs", "while it is down"])
async def put_right(request, harness, tmp_path):
    """The clock is 30 days ahead until this is called."""
    harness.settings |= {"state_dir": tmp_path, "features": {"delivery": False}}
    harness.features = features(Settings(**harness.settings))[1:]
    await harness.restart()
    await harness.channel.say("!remember --expires 7d never `npm`")
    await harness.channel.say('!schedule "0 9 * * *" tidy up')
    right = harness.clock.now()
    await harness.skip(30 * DAY)

    async def put_right():
        if request.param == "while it is down":
            await harness.restart(down_for=right - harness.clock.now())
        else:
            harness.clock.set(right)
            await harness.channel.say("status")

    return put_right


async def test_a_daily_schedule_runs_tomorrow(harness, host, put_right):
    await put_right()
    host.runs.clear()
    await harness.skip(DAY)
    assert host.texts == ["tidy up"]


async def test_a_parked_task_goes_on(harness, host, thread, put_right):
    host.next_run(QUOTA)
    await thread.say("one")
    await put_right()
    assert thread.last(Answer).text == "re: one"


async def test_the_gates_pause_and_a_rules_life_last_as_long_as_was_meant(harness, put_right):
    change = Change("merge", "shop", "login", None, harness.channel.id, 7, True, {})
    async with harness.store.transaction() as tx:
        for _ in range(3):
            await breaker.record_failure(tx, change)
    await put_right()
    async with harness.store.transaction() as tx:
        assert await breaker.opens_at(tx, change) == tx.now + breaker.PAUSE
    await harness.skip(HOUR)
    await harness.channel.say("!rules")
    assert [rule.id for rule in harness.channel.posts[-1].notice.rules] == ["r1"]


async def test_a_sleeper_wakes_when_the_machines_clock_is_set_back(monkeypatch):
    readings = iter([100 * DAY])
    monkeypatch.setattr(clock.SystemClock, "now", lambda _: next(readings, 70 * DAY))
    with anyio.move_on_after(5) as waited:
        await clock.SystemClock().sleep_until(100 * DAY + 0.01)
    assert not waited.cancelled_caught
