"""When sessions end and iterations are archived."""

from relay import runs
from router.model.notices import QuestionAsked
from tests.router.harness import DAY, HOUR, MINUTE, QUOTA, asking

DONE = runs.Answered("done")


async def test_an_idle_session_is_reset_on_time_told_once_and_handed_off(harness, host, thread):
    host.next_run(asking("Which store?"))
    await thread.say("add a cache")
    await thread.say("Redis")
    thread.unread()
    await harness.restart(down_for=DAY - 1)
    assert thread.unread() == []
    await harness.wait(MINUTE)
    assert thread.unread() == ["SessionReset.idle"]
    await harness.restart(crash=True, down_for=HOUR)
    assert await thread.ask("继续") == ["Answer"]
    await thread.say("more")
    fresh, later = (run.spec for run in host.runs[2:])
    assert (fresh.session, fresh.prompt.text, fresh.prompt.context) == (None, "继续", ())
    for part in ("features/2026-08-28-login", "add a cache", "Which store?", "re: Redis"):
        assert part in fresh.system
    assert later.system == fresh.system


async def test_short_lifetimes_fire_within_a_tenth_of_their_length(harness, thread):
    await harness.restart(lifetimes={"session_idle": "2s", "thread_idle": "3s"})
    await thread.ask("one")
    for seconds, told in (
        (1.99, []),
        (0.21, ["SessionReset.idle"]),
        (0.79, []),
        (0.31, ["Archiving"]),
    ):
        await harness.wait(seconds)
        assert thread.unread() == told


async def test_a_chat_hears_of_its_reset_only_when_it_is_written_to(harness, host):
    await harness.channel.ask("one")
    await harness.skip(5 * DAY)
    assert (harness.channel.unread(), harness.surface.archived) == ([], set())
    assert await harness.channel.ask("two") == ["SessionReset.idle", "Answer"]
    assert await harness.channel.ask("three") == ["Answer"]


async def test_idleness_spares_a_session_that_is_running_waiting_or_parked(harness, host):
    for title, steps in (("a", []), ("b", [asking("Which?")]), ("c", [QUOTA])):
        host.next_run(*steps)
        await harness.thread(title).say("go")
    host.outages["claude"] = QUOTA
    await harness.skip(2 * DAY)
    assert await harness.states() == ["running", "waiting", "parked"]
    assert await harness.rows("SELECT count(session) FROM lanes") == [(3,)]


async def test_a_run_that_was_stopped_counts_as_use(harness, host, thread):
    await thread.say("one")
    await harness.skip(DAY - MINUTE)
    host.next_run()
    await thread.say("two")
    await thread.ask("stop")
    await harness.skip(HOUR)
    assert thread.unread() == []


async def test_an_old_session_ends_between_runs(harness, host, thread):
    await harness.restart(lifetimes={"session_max": "2h"})
    host.next_run()
    await thread.say("one")
    await thread.ask("two")
    await harness.skip(3 * HOUR)
    assert thread.unread() == []
    await harness.continue_run(DONE)
    assert thread.unread() == ["Answer", "SessionReset.max", "Answer"]
    assert host.runs[1].spec.session is None


async def test_a_question_outlives_its_session_and_its_threads_archiving(harness, host, thread):
    host.next_run(asking("Which store?"))
    await thread.ask("add a cache")
    await harness.skip(3 * DAY)
    await harness.skip(5 * DAY)
    assert (thread.unread(), harness.surface.archived) == (["Archiving"], {thread.id})
    assert len(host.machine.worktrees) == 1
    harness.surface.archived.clear()
    await thread.choose(thread.last(QuestionAsked), 1)
    assert thread.unread() == ["SessionReset.max", "Answer"]
    fresh = host.runs[1].spec
    assert (fresh.session, fresh.prompt.text) == (None, "B")
    assert "Which store?" in fresh.system and "add a cache" in fresh.prompt.context[0]


async def test_an_idle_thread_is_told_then_archived_and_writing_brings_it_back(
    harness, host, thread
):
    await thread.ask("one")
    await harness.restart(down_for=3 * DAY)
    assert thread.unread() == ["SessionReset.idle", "Archiving"]
    await harness.restart(down_for=30 * DAY)
    assert (harness.surface.archived, host.machine.worktrees) == ({thread.id}, set())
    assert await thread.ask("two") == ["Answer"]
    assert host.machine.worktrees == {host.runs[1].spec.cwd}
    await harness.skip(DAY)
    await harness.skip(2 * DAY)
    assert thread.unread() == ["SessionReset.idle", "Archiving"]


async def test_work_that_continues_keeps_its_thread_open(harness, host, thread):
    host.outages["claude"] = QUOTA
    await thread.ask("one")
    await harness.skip(4 * DAY)
    assert (thread.unread(), harness.surface.archived) == ([], set())


async def test_new_session_lets_the_run_finish_and_hands_it_off(harness, host, thread):
    host.next_run()
    await thread.say("one")
    await thread.say("新会话")
    await harness.continue_run(runs.Answered("the first result"))
    await thread.say("two")
    assert host.runs[1].spec.session is None and "the first result" in host.runs[1].spec.system
