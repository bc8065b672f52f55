"""Waits for `setup` on behalf of a run, and tells the agent about it."""

from __future__ import annotations

from relay.manifests.proposal import makes_venv
from relay.runs import HookDecision, PendingToolCall
from router.execution import outcomes
from router.execution.setup import background
from router.model.notices import Held
from router.model.records import Lane, Task, TaskState
from router.model.settings import Settings
from router.runtime.context import AppContext
from router.runtime.setups import SetupRun

_INSTRUCTIONS = """\
The router prepares this worktree with `{command}`. Your first command or edit waits for that, so \
do not repeat it, and until then do not take a missing dependency for a fault."""
_VENV = "The Python environment is `.venv`. Outside the sandbox, use `.venv/bin/python`."
_FAILED = "The project's `setup` failed, so dependencies may be missing:\n{failure}"
_PAUSED = (
    "NOT RUN: the turn pauses until the user has retried or skipped `setup`. When it continues, "
    "make this call again. {failed}"
)
_SKIPPED = "The user continues without `{command}`, so dependencies may be missing."
_STOPPED = "NOT RUN: the turn is ending."


def instructions(settings: Settings, lane: Lane) -> str:
    """A section of the system prompt, which changes only with the project's settings."""
    if not (command := background.command_of(settings, lane)):
        return ""
    project = settings.project(lane.project)
    checks = [f"`{check}`" for check in (project.load_check, project.smoke_check) if check]
    sentences = [_INSTRUCTIONS.format(command=command)]
    if makes_venv(command):
        sentences.append(_VENV)
    if checks:
        sentences.append(f"Before a merge the router runs {' and '.join(checks)}.")
    return " ".join(sentences)


class SetupWait:
    """One run's view of its lane's `setup`."""

    def __init__(self, app: AppContext, lane: Lane, task: Task) -> None:
        self._app, self._lane, self._task = app, lane, task
        self._run: SetupRun | None = None
        self._told: set[str] = set()

    async def begin(self) -> None:
        """Start `setup` if the worktree needs it, without waiting."""
        if command := background.command_of(self._app.settings, self._lane):
            async with self._app.store.transaction() as tx:
                if not await background.is_skipped(tx, self._lane, command):
                    self._start()

    async def until_ended(self) -> None:
        """Wait until no `setup` is running, whatever its result."""
        while run := self._app.setups.running(self._lane.id):
            await run.ended.wait()

    def let_read(self, call: PendingToolCall) -> HookDecision:
        """Let a call run without waiting. The agent is told if `setup` has failed."""
        failure = self._run.failure if self._run else ""
        return self._allow(call, failure and _FAILED.format(failure=failure))

    async def wait(self, call: PendingToolCall) -> HookDecision:
        """Make the call wait for `setup`. If that has failed, hold the task."""
        while command := background.command_of(self._app.settings, self._lane):
            run, skipped = self._current(command), _SKIPPED.format(command=command)
            if run and run.ended.is_set() and not run.failure:
                return self._allow(call, skipped if run.lacks_consent else "")
            async with self._app.store.transaction() as tx:
                task = await tx.tasks.get(self._task.id)
                if await background.is_skipped(tx, self._lane, command):
                    return self._allow(call, skipped)
                if run and run.failure:
                    if task.state is TaskState.RUNNING:
                        run.is_reported = True
                        await outcomes.hold(tx, task, Held("setup", run.failure, self._lane.id))
                    deny = _PAUSED.format(failed=_FAILED.format(failure=run.failure))
                    return HookDecision(call.id, deny, pauses=True)
                if task.state is not TaskState.RUNNING:
                    return HookDecision(call.id, _STOPPED, pauses=True)
                run = run or self._start()
            await self._wait_for(run)
        return HookDecision(call.id)

    def _start(self) -> SetupRun:
        self._run = background.start(self._app, self._lane, self._task.place, self._task.user)
        return self._run

    def _current(self, command: str) -> SetupRun | None:
        """This run's set-up, unless it was cancelled or the setting has changed since."""
        run = self._run and self._app.setups.latest.get(self._lane.id)
        return run if run and run.command == command and not run.scope.cancel_called else None

    async def _wait_for(self, run: SetupRun) -> None:
        run.is_awaited = True
        self._app.store.changed.notify()
        try:
            await run.ended.wait()
        finally:
            run.is_awaited = False

    def _allow(self, call: PendingToolCall, note: str) -> HookDecision:
        """Let the call run. The agent gets each note once."""
        is_new = note not in self._told
        self._told.add(note)
        return HookDecision(call.id, remind=note if is_new else "")
