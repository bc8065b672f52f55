"""Runs that hang or break, sessions that cannot be used, and crashes."""

from relay import runs
from router.model.notices import Held, Interrupted
from tests.router.harness import asking

STALLED = runs.Failed("stalled")


async def test_a_stall_is_retried_once_in_its_session_and_then_reported(host, thread):
    host.next_run(STALLED)
    host.next_run(STALLED)
    assert await thread.ask("go") == [
        "BindingReceipt.new",
        "SimpleReply.stalled",
        "TaskFailed.stalled",
    ]
    assert await thread.ask("go on") == ["Answer"]
    assert [run.spec.maybe_sent for run in host.runs] == [False, True, False]
    assert len({run.session for run in host.runs}) == 1


async def test_a_lost_session_gives_way_to_a_new_one_with_a_hand_off(harness, host, thread):
    await thread.say("use Redis")
    await harness.skip(1)
    host.next_run(runs.SessionLost("No conversation found"))
    assert await thread.ask("two") == ["SessionReset.lost", "Answer"]
    fresh = host.runs[2].spec
    assert (fresh.session, fresh.prompt.text) == (None, "two")
    assert "re: use Redis" in fresh.system and "two" not in fresh.system.split()


async def test_a_host_that_breaks_down_fails_one_task_only(host, thread, caplog):
    host.next_run(RuntimeError("a bug"))
    assert await thread.ask("one") == ["BindingReceipt.new", "TaskFailed.internal"]
    assert await thread.ask("two") == ["Answer"]
    assert "a bug" in caplog.text
    caplog.clear()


async def test_an_interrupted_task_is_told_and_resumed_before_the_queue(harness, host, thread):
    host.next_run(runs.ToolStarted("Bash: migrate"))
    await harness.receive(*map(thread.message, ("one", "two")))
    await harness.restart(crash=True)
    assert thread.all(Interrupted) == [Interrupted("Bash: migrate")]
    cut_off, again, _ = host.runs
    assert again.spec.prompt == cut_off.spec.prompt and again.spec.maybe_sent
    assert (again.spec.session, again.spec.system) == (cut_off.session, cut_off.spec.system)


async def test_only_three_crashes_in_a_row_with_no_progress_hold_a_task(harness, host, thread):
    host.keep_runs_open()
    await thread.say("go")
    for progress in ([runs.ToolFinished("")], [asking("Which?")], []):
        for crash in (True, False, True):
            await harness.restart(crash=crash)
        await harness.continue_run(*progress)
        if await harness.states() == ["waiting"]:
            await thread.say("B")
    assert await harness.states() == ["running"]
    await harness.restart(crash=True)
    assert (thread.last(Held).why, host.alive) == ("crashes", [])
    await thread.say("!retry")
    await harness.restart(crash=True)
    assert await harness.states() == ["running"]


async def test_a_message_that_was_only_stored_runs_after_a_crash(harness, host, thread):
    await harness.router.receive(thread.message("one"))
    await harness.restart(crash=True)
    assert (host.texts, thread.unread()) == (["one"], ["BindingReceipt.new", "Answer"])
