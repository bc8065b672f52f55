"""When the router asks the host for a process before a request is ready to run."""

from dataclasses import replace

import pytest

from relay import runs
from tests.router.fakes import NO_SANDBOX
from tests.router.harness import DAY, QUOTA, asking

TABLES = "lanes", "tasks", "events", "outbox", "marks", "session_prompts"


async def typing(harness, place):
    """Type after a pause, and return what that has started."""
    await harness.wait(10)
    harness.host.started_ahead.clear()
    harness.router.typing(place.id)
    await harness.until_idle()
    return harness.host.started_ahead


def without_request(spec):
    return replace(spec, prompt=None, system="", update=None)


@pytest.fixture
async def thread(harness):
    await (thread := harness.thread()).say("first")
    return thread


async def test_typing_starts_what_the_request_then_runs_in(harness, thread):
    await harness.channel.say("a question")
    for place in (thread, harness.channel):
        [ahead] = await typing(harness, place)
        await place.say("next")
        assert without_request(ahead) == without_request(harness.host.runs[-1].spec)
        assert ahead.session and bool(ahead.sandbox) == (place is thread)


async def test_a_first_request_starts_its_process_before_the_provider_is_probed(harness):
    async def probe(provider, cwd):
        started.extend(harness.host.started_ahead)

    started, harness.host.probe_provider = [], probe
    await harness.thread().say("first")
    assert list(map(without_request, started)) == [without_request(harness.host.runs[0].spec)]


async def test_typing_stores_nothing_and_sends_nothing(harness, thread):
    await harness.skip(3600)  # so that a run would probe first
    await harness.wait(10)
    before, probes = (
        [await harness.rows(f"SELECT * FROM {t}") for t in TABLES],
        len(harness.host.probes),
    )
    harness.host.started_ahead.clear()
    for place in (thread, harness.thread("still empty")):
        harness.router.typing(place.id)
    await harness.until_idle()
    assert len(harness.host.started_ahead) == len(harness.host.machine.worktrees) == 1
    assert [await harness.rows(f"SELECT * FROM {t}") for t in TABLES] == before
    assert len(harness.host.probes) == probes


@pytest.mark.parametrize(("pause", "probes"), [(2, 0), (3600, 1)])
async def test_a_follow_up_skips_an_old_probe_while_its_process_waits(
    harness, thread, pause, probes
):
    await harness.skip(3600)
    await typing(harness, thread)
    await harness.wait(pause)
    harness.host.probes.clear()
    await thread.say("next")
    assert len(harness.host.probes) == probes and len(harness.host.runs) == 2


async def test_an_outage_that_such_a_follow_up_meets_parks_it(harness, thread):
    await harness.skip(3600)
    await typing(harness, thread)
    harness.host.outages["claude"] = QUOTA
    await thread.say("next")
    assert await harness.rows("SELECT state FROM tasks ORDER BY id") == [("done",), ("parked",)]


async def test_repeated_typing_asks_the_host_once(harness, thread):
    await typing(harness, thread)
    for _ in range(20):
        harness.router.typing(thread.id)
        await harness.until_idle()
    assert len(harness.host.started_ahead) == 1


async def test_typing_an_answer_starts_the_waiting_tasks_process(harness, thread):
    harness.host.next_run(runs.ModeChanged(True), asking("Which?"))
    await thread.say("plan it")
    assert [spec.mode for spec in await typing(harness, thread)] == [runs.Mode.PLAN]


@pytest.mark.parametrize("why", ["running", "archived", "outage", "no linger", "no sandbox"])
async def test_typing_starts_nothing_where_no_run_would_start(harness, thread, why):
    match why:
        case "running":
            harness.host.keep_runs_open()
            await thread.say("work")
        case "archived":
            await harness.skip(4 * DAY)
        case "outage":
            harness.host.outages["claude"] = QUOTA
            await harness.channel.say("meets the outage")
        case "no linger":
            await harness.restart(claude={"linger": 0})
        case "no sandbox":
            harness.host.sandbox = NO_SANDBOX
            await harness.restart(claude={"sandbox": "on"})
    assert await typing(harness, thread) == []
