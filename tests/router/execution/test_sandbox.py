"""Which runs are sandboxed, and what happens where there is no sandbox."""

import pytest

from relay import runs
from router.execution.sandbox import SandboxNews
from router.model.notices import Held
from tests.router.fakes import NO_SANDBOX, SANDBOX_WORKS

REFUSAL = runs.CannotRun("sandbox", "bwrap is too old")


async def test_an_iteration_is_sandboxed_in_its_worktree_and_the_chat_is_not(harness, host, thread):
    await thread.say("fix it")
    await harness.channel.say("what is this?")
    iteration, chat = (run.spec for run in host.runs)
    assert iteration.sandbox.workspace.workdir == iteration.cwd and chat.sandbox is None
    assert iteration.allowed == () and not thread.all(SandboxNews)


@pytest.mark.parametrize(
    "settings",
    [
        {"claude": {"sandbox": "off"}},
        {"claude": {"sandbox": "on", "permission_mode": "manual"}},
        {"claude": {"sandbox": "on", "permission_mode": "plan"}},
        {"claude": {"sandbox": "on"}, "projects": {"shop": {"worktree": False}}},
    ],
)
async def test_other_work_has_no_sandbox_and_nothing_allowed(harness, host, thread, settings):
    await harness.restart(**settings)
    await thread.say("fix it")
    assert (host.runs[0].spec.sandbox, host.runs[0].spec.allowed) == (None, ())


async def test_a_machine_with_no_sandbox_runs_without_one(host, thread):
    host.sandbox = NO_SANDBOX
    assert "Answer" in await thread.ask("fix it")
    assert host.runs[0].spec.sandbox is None


async def test_on_holds_the_task_until_there_is_a_sandbox(harness, host, thread):
    await harness.restart(claude={"sandbox": "on"})
    host.sandbox = NO_SANDBOX
    await thread.say("fix it")
    held = thread.last(Held)
    assert (held.why, held.command, host.runs) == ("sandbox", NO_SANDBOX.command, [])

    host.sandbox = SANDBOX_WORKS
    await thread.press(held.actions[0])
    assert host.runs[0].spec.sandbox and await harness.states() == ["done"]


@pytest.mark.parametrize(
    ("mode", "told", "state"),
    [("auto", "SandboxNews.failed", "done"), ("on", "Held.sandbox", "held")],
)
async def test_a_sandbox_that_passed_its_trial_may_still_fail(harness, host, mode, told, state):
    def answer(spec):
        host.sandbox = NO_SANDBOX
        return [REFUSAL if spec.sandbox else runs.Answered("done")]

    await harness.restart(claude={"sandbox": mode})
    host.unscripted = answer
    assert told in await harness.thread().ask("fix it")
    assert await harness.states() == [state]


@pytest.mark.parametrize(
    ("mode", "status", "why"),
    [
        ("auto", SANDBOX_WORKS, "on"),
        ("auto", NO_SANDBOX, "unavailable"),
        ("off", SANDBOX_WORKS, "unused"),
    ],
)
async def test_the_user_of_an_earlier_release_is_told_once(harness, host, mode, status, why):
    await harness.rows("INSERT INTO marks VALUES ('sandbox_untold', 1)")
    await harness.restart(claude={"sandbox": mode})
    host.sandbox = status
    assert f"SandboxNews.{why}" in await harness.thread().ask("fix it")
    await harness.restart()
    assert f"SandboxNews.{why}" not in await harness.thread("other").ask("fix it")
