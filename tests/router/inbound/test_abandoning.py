"""Abandoning an iteration, bringing it back, and deleting its thread."""

import pytest

from relay import runs
from router.commands.branching.notices import Abandoned
from router.model.notices import IterationList, StillAbandoned
from router.model.surface import GoneError
from tests.router.harness import MINUTE, asking

NAME = "2026-08-28-login"


async def listed(harness):
    await harness.channel.ask("list iterations")
    return [row.state for row in harness.channel.last(IterationList).rows]


async def delete(harness, thread):
    harness.surface.faults[thread.id] = GoneError()
    await harness.router.thread_deleted(thread.id)
    await harness.until_idle()


@pytest.mark.parametrize("words", ["放弃迭代", "放棄迭代。", "Abandon iteration"])
async def test_abandoning_stops_the_work_and_closes_the_iteration(harness, host, thread, words):
    host.keep_runs_open()
    await thread.say("one")
    await thread.say("two")

    assert await thread.ask(words) == ["Abandoned.kept"]
    await harness.wait(MINUTE)

    assert thread.last(Abandoned).stopped == 2
    assert await harness.states() == ["stopped", "stopped"] and not host.alive
    assert await listed(harness) == ["abandoned"]
    assert not host.machine.worktrees and thread.id in harness.surface.archived


async def test_commands_do_not_bring_an_abandoned_iteration_back(harness, thread):
    await thread.say("one")
    await thread.say("abandon iteration")

    await thread.say("status")
    assert await thread.ask("!diff") == ["StillAbandoned"]
    assert await listed(harness) == ["abandoned"]

    [button] = thread.last(StillAbandoned).actions
    assert await thread.press(button) is None
    assert thread.unread() == ["BindingReceipt.resumed"]
    assert (await thread.press(button)).why == "too_late"


@pytest.mark.parametrize("where", ["thread", "channel"])
async def test_it_comes_back_with_its_conversation(harness, host, thread, where):
    await thread.say("one")
    await thread.say("abandon iteration")
    await harness.wait(MINUTE)
    thread.unread()

    await (thread.say("two") if where == "thread" else harness.channel.say(f"继续{NAME}\ntwo"))

    assert thread.unread() == ["BindingReceipt.resumed", "Answer"]
    assert host.runs[1].spec.session == host.runs[0].session
    assert await listed(harness) == ["active"] and host.machine.worktrees


async def test_deleting_its_thread_archives_an_idle_iteration_at_once(harness, thread):
    await thread.say("one")

    await delete(harness, thread)
    await delete(harness, thread)

    assert harness.channel.unread() == ["ThreadProblem.deleted"]
    assert await listed(harness) == ["archived"]


async def test_work_in_a_deleted_thread_finishes_before_it_is_archived(harness, host, thread):
    host.keep_runs_open()
    await thread.say("one")
    await delete(harness, thread)
    await harness.wait(MINUTE)
    assert host.alive and host.machine.worktrees

    await harness.continue_run(runs.Answered("done"))
    await harness.wait(MINUTE)

    assert "Answer" in harness.channel.unread()
    assert await listed(harness) == ["archived"] and not host.machine.worktrees


async def test_a_deleted_threads_question_is_asked_again_in_the_next(harness, host, thread):
    host.next_run(asking("Which?"))
    await thread.say("one")
    await delete(harness, thread)

    message = await harness.channel.say(f"resume {NAME}")

    assert harness.thread(place=message.id).unread() == ["BindingReceipt.resumed", "QuestionAsked"]


async def test_an_iteration_with_another_thread_stays_active(harness, thread):
    await thread.say("one")
    await (second := harness.thread("other")).say(f"resume {NAME}")

    await delete(harness, second)

    assert await listed(harness) == ["active"]
    assert harness.channel.last(IterationList).rows[0].place == thread.id


async def test_deleting_an_abandoned_thread_says_nothing(harness, thread):
    await thread.say("one")
    await thread.say("abandon iteration")

    await delete(harness, thread)

    assert harness.channel.unread() == []
    assert await listed(harness) == ["abandoned"]
