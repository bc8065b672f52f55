"""The outbox, and the status message."""

import pytest

from relay import runs
from router.model.notices import Answer, Progress, Summary
from router.model.surface import AwayError, ForbiddenError, GoneError, RejectedError
from tests.router.harness import HOUR, MINUTE, QUOTA, USER, asking

DONE = runs.Answered("done")


async def test_a_quick_follow_up_posts_its_answer_and_nothing_else(harness, thread):
    await thread.say("one")
    await thread.say("two")
    await harness.wait(MINUTE)
    posted = [(post.notice, post.pinged) for post in thread.posts[1:]]
    assert posted == [(Answer("re: one"), USER), (Answer("re: two"), USER)]


async def test_a_slow_task_has_one_status_message_that_ends_as_a_summary(harness, host, thread):
    todos, usage = (runs.Todo("test", "in_progress"),), runs.Usage(100, 0.5)
    host.keep_runs_open()
    await harness.receive(*map(thread.message, ("one", "two")))
    await harness.wait(5)
    await harness.continue_run(runs.ToolStarted("Bash: make", todos))
    await harness.wait(5)
    running, behind = thread.all(Progress)
    assert (running.tool, running.todos, behind.ahead) == ("Bash: make", todos, 1)
    await harness.continue_run(runs.Ended(asking("Which?"), usage))
    await harness.skip(HOUR)
    assert [status.state for status in thread.all(Progress)] == ["waiting", "queued"]
    await thread.say("B")
    await harness.continue_run(runs.Ended(DONE, usage))
    assert thread.unread()[-1] == "Answer"
    await harness.wait(2)
    assert thread.all(Progress)[0] == Summary("done", 10, 2, usage + usage)


async def test_a_summary_is_costed_at_the_configured_prices(harness, host, thread):
    await harness.restart(observe={"prices": {"claude": {"input": 1, "output": 4}}})
    host.next_run()
    await thread.say("go")
    await harness.wait(5)
    await harness.continue_run(runs.Ended(DONE, runs.Usage(cost=9, input=10**6, output=10**6)))
    await harness.wait(2)
    assert thread.last(Progress).usage.cost == 5


@pytest.mark.parametrize(
    ("ending", "state"),
    [
        (runs.Failed("overran"), "failed"),
        (QUOTA, "parked"),
        (runs.CannotRun("refused", ""), "held"),
        ("stop", "stopped"),
        ("crash", "done"),
    ],
)
async def test_no_status_is_left_running(harness, host, thread, ending, state):
    host.next_run()
    await thread.say("go")
    await harness.wait(5)
    harness.surface.faults[thread.id] = AwayError()
    if ending == "stop":
        await thread.say("stop")
    elif ending != "crash":
        await harness.continue_run(ending)
    await harness.restart(crash=True)
    harness.surface.faults.clear()
    await harness.wait(5)
    assert [status.state for status in thread.all(Progress)] == [state]


async def test_a_summary_does_without_a_count_of_files_that_fails(harness, host, thread):
    async def diff(workspace):
        raise ValueError("a bug")

    host.machine.diff = diff
    host.next_run()
    await thread.say("go")
    await harness.wait(5)
    await harness.continue_run(DONE)
    await harness.wait(2)
    assert thread.last(Progress) == Summary("done", 5, None, runs.Usage())


async def test_letters_wait_out_an_outage_in_order_and_hold_up_no_other_thread(
    harness, host, thread
):
    harness.surface.faults[thread.id] = AwayError()
    await harness.receive(*map(thread.message, "123"))
    assert await harness.thread("other").ask("go") == ["BindingReceipt.new", "Answer"]
    before = harness.surface.tries
    await harness.wait(5 * MINUTE)
    assert harness.surface.tries - before < 20 and len(host.runs) == 4
    await harness.restart(crash=True)
    harness.surface.faults.clear()
    await harness.wait(1)
    assert [answer.text for answer in thread.all(Answer)] == ["re: 1", "re: 2", "re: 3"]


@pytest.mark.parametrize("crash", [False, True])
async def test_a_send_whose_reply_was_lost_is_not_doubled(harness, thread, crash):
    await thread.say("same")
    harness.surface.lost_replies = 1
    await thread.say("same")
    await (harness.restart(crash=True) if crash else harness.wait(1))
    assert await thread.ask("same") == ["Answer"]
    assert len(thread.all(Answer)) == 3


async def test_a_deleted_threads_letters_go_to_the_channel(harness, host, thread):
    host.next_run()
    await harness.receive(*map(thread.message, "12"))
    harness.surface.faults[thread.id] = GoneError()
    await harness.continue_run(DONE)
    assert harness.channel.unread() == ["ThreadProblem.deleted", "Answer", "Answer"]
    await harness.skip(100 * HOUR)
    assert harness.channel.unread() == []


async def test_a_forbidden_threads_letters_are_kept_and_the_channel_is_told_once(harness, thread):
    harness.surface.faults[thread.id] = ForbiddenError()
    await thread.say("one")
    await harness.wait(MINUTE)
    await harness.restart()
    assert harness.channel.unread() == ["ThreadProblem.forbidden"]
    harness.surface.faults.clear()
    await harness.wait(1)
    assert thread.unread() == ["BindingReceipt.new", "Answer"]


async def test_a_letter_that_is_never_accepted_is_recorded_and_jams_nothing(harness, thread):
    await thread.say("one")
    harness.surface.faults[thread.id] = RejectedError("blocked by a filter")
    await thread.say("two")
    harness.surface.faults.clear()
    assert await thread.ask("three") == ["Answer"]
    assert len(await harness.rows("SELECT 1 FROM events WHERE kind = 'undelivered'")) == 2
