"""`setup` runs beside the agent, and only a call that can write waits for it."""

import asyncio

import pytest

from relay import runs
from relay.host import Completed
from router.execution.setup.notices import SetupFailed
from router.model.notices import Held, Progress
from tests.router.commands.test_agenda import waiting
from tests.router.harness import MINUTE

READ = runs.PendingToolCall("read", "Read", "a.py", "")
COMMAND = runs.PendingToolCall("command", "Bash", "ls", "ls", is_shell=True)
EDIT = runs.PendingToolCall("edit", "Edit", "a.py", "x = 1", "a.py")
JOB = runs.PendingToolCall("job", "mcp__chat_bridge__start_job", "dev", "")
SAVE = runs.PendingToolCall("save", "mcp__chat_bridge__save_memory", "a fact", "")
THEIRS = runs.PendingToolCall("theirs", "mcp__files__move", "a.py", "")
DONE = runs.Answered("done")
SUCCESS, FAILURE = Completed(0, ""), Completed(1, "npm ERR!")


class SlowSetup:
    """A host's `set_up` that ends when the test says so."""

    def __init__(self, harness):
        self._harness, self._results = harness, asyncio.Queue()
        self.started, self.running = [], 0

    async def __call__(self, workspace, command, confined, again):
        self.started.append(command)
        self.running += 1
        try:
            return await self._results.get()
        finally:
            self.running -= 1

    async def end(self, result):
        self._results.put_nowait(result)
        await self._harness.until_idle()


@pytest.fixture
async def setup(harness, host):
    await harness.restart(projects={"shop": {"setup": "npm ci"}})
    host.set_up = SlowSetup(harness)
    return host.set_up


@pytest.mark.parametrize("call", [COMMAND, EDIT, JOB, THEIRS], ids=lambda call: call.id)
async def test_reading_goes_ahead_and_what_can_write_waits(harness, host, thread, setup, call):
    host.next_run(READ, SAVE, call, DONE)
    await thread.say("fix it")
    await harness.wait(MINUTE)
    assert host.runs[0].replies == [runs.HookDecision("read"), runs.HookDecision("save")]
    assert thread.last(Progress).setup == "npm ci"

    await setup.end(SUCCESS)

    assert host.runs[0].replies[2:] == [runs.HookDecision(call.id)]
    assert thread.unread()[-1] == "Answer"


async def test_it_outlasts_a_turn_and_the_next_one_waits_for_the_same_run(host, thread, setup):
    assert (await thread.ask("what is this?"))[-1] == "Answer"
    host.next_run(COMMAND, DONE)
    assert await thread.ask("fix it") == []
    await setup.end(SUCCESS)
    assert thread.unread() == ["Answer"] and setup.started == ["npm ci"]


async def test_a_failure_holds_the_request_and_a_retry_resumes_its_session(host, thread, setup):
    host.next_run(COMMAND, DONE)
    await thread.ask("fix it")
    await setup.end(FAILURE)
    assert thread.unread() == ["Held.setup"] and "npm ERR!" in thread.last(Held).detail
    [refusal] = host.runs[0].replies
    assert refusal.pauses and "npm ERR!" in refusal.deny and host.alive == []

    host.next_run(COMMAND, DONE)
    await thread.press(thread.last(Held).actions[0])
    await setup.end(SUCCESS)

    assert thread.unread() == ["SetupNote.retrying", "Answer"]
    assert host.runs[1].spec.session == host.runs[0].session
    assert host.runs[1].replies == [runs.HookDecision("command")]


async def test_continuing_without_it_lasts_until_the_command_changes(harness, host, thread, setup):
    host.unscripted = lambda spec: [COMMAND, DONE]
    await thread.ask("fix it")
    await setup.end(FAILURE)
    await harness.restart()
    await thread.press(thread.last(Held).actions[1])
    assert thread.unread()[-2:] == ["SetupNote.skipped", "Answer"]
    assert "continues without `npm ci`" in host.runs[-1].replies[0].remind
    assert await thread.ask("more") == ["Answer"]

    await thread.say("!config setup npm install")
    assert await thread.ask("more") == []
    assert setup.started == ["npm ci", "npm install"]


@pytest.mark.parametrize("button", [0, 1], ids=["retry", "skip"])
@pytest.mark.parametrize(
    "ending",
    [runs.CannotRun("missing", "claude"), runs.ProviderDown(runs.OutageKind.ACCOUNT, "no credit")],
    ids=["no program", "account"],
)
async def test_an_old_button_leaves_a_request_that_is_held_for_another_reason(
    host, thread, setup, button, ending
):
    host.next_run(COMMAND, DONE)
    await thread.ask("fix it")
    await setup.end(FAILURE)
    old = thread.last(Held).actions
    host.next_run(ending)
    await thread.press(old[1])
    assert thread.last(Held).why != "setup"
    thread.unread()

    await thread.press(old[button])

    assert thread.unread() == [("SetupNote.retrying", "SetupNote.skipped")[button]]
    assert len(host.runs) == 2


async def test_skipping_a_slow_one_ends_it_and_frees_the_command(host, thread, setup):
    host.next_run(COMMAND, DONE)
    await thread.ask("fix it")
    assert await thread.ask("！setup 跳过") == ["SetupNote.skipped", "Answer"]
    assert setup.running == 0 and not host.runs[0].replies[0].deny


async def test_a_failure_that_nothing_waits_for_is_reported_once(harness, thread, setup):
    await thread.ask("what is this?")
    await setup.end(FAILURE)
    assert thread.unread() == ["SetupFailed"]
    await thread.ask("and this?")
    await setup.end(FAILURE)
    assert thread.unread() == [] and await waiting(harness) == ["setup_failed"]

    await thread.press(thread.last(SetupFailed).actions[0])
    assert await waiting(harness) == []
    await setup.end(SUCCESS)
    assert thread.unread() == ["SetupNote.retrying", "SetupNote.done"]


@pytest.mark.parametrize("steps", [(COMMAND, DONE), (DONE,)], ids=["in a turn", "alone"])
async def test_stop_ends_it_and_the_next_request_starts_it_again(host, thread, setup, steps):
    host.next_run(*steps)
    await thread.ask("fix it")
    await thread.say("stop")
    assert (setup.running, host.alive) == (0, [])
    await thread.say("again")
    assert setup.running == 1


async def test_after_a_crash_the_command_still_waits_for_it(harness, host, thread, setup):
    host.unscripted = lambda spec: [COMMAND, DONE]
    await thread.ask("fix it")
    await harness.restart(crash=True)
    assert host.runs[1].replies == [] and setup.started == ["npm ci", "npm ci"]
    await setup.end(SUCCESS)
    assert thread.unread()[-1] == "Answer"


async def test_nothing_is_set_up_in_the_users_own_directory(harness, host, thread, setup):
    await harness.restart(projects={"shop": {"setup": "npm ci", "worktree": False}})
    host.next_run(COMMAND, DONE)
    assert (await thread.ask("fix it"))[-1] == "Answer" and setup.started == []
    assert await thread.ask("!setup retry") == ["SetupNote.unset"]
