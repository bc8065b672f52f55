"""Runs a task once, and passes each of the run's events to the part that handles it."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress

import anyio

from relay import runs
from relay.host import HostAwayError, HostError, LostError, Run
from router.execution import outcomes, rejections, run_spec
from router.execution.permissions.services import LateServices
from router.execution.remote import hosts
from router.execution.remote.tracker import RemoteRunTracker
from router.execution.running.approval_hold import ApprovalHold
from router.execution.running.current import CurrentTask, StoppedError
from router.execution.running.guards import Guards
from router.execution.running.secrets import RunSecrets
from router.execution.running.start import RunStart
from router.execution.running.updates import RunUpdates
from router.execution.running.write_gate import WriteGate
from router.execution.setup.waiting import SetupWait
from router.execution.turns import results
from router.execution.turns.recorder import TurnRecorder
from router.model.events import RequestSent
from router.model.notices import Held, RunLost, TaskFailed
from router.model.records import Lane, Task, TaskState
from router.runtime import log_context
from router.runtime.context import AppContext
from router.runtime.feature import Feature
from router.runtime.tool_calls import ToolCall

log = logging.getLogger(__name__)

INTERRUPTED_CALL = (
    "The router was restarted during this call, so it may or may not have taken effect."
)


class Runner:
    def __init__(
        self, app: AppContext, features: Sequence[Feature], lane: Lane, task: Task
    ) -> None:
        self._app, self._features = app, features
        self.task_id, self.provider = task.id, task.provider
        self._current = CurrentTask(app, task.id, task.provider, lane)
        self.scope = anyio.CancelScope()
        setup = SetupWait(app, lane, task)
        self._turn = TurnRecorder(app, lane, task)
        self._gate = WriteGate(setup, self._turn)
        self._guards = Guards(app, features, lane, task, self._gate)
        self._secrets = RunSecrets(app, lane)
        self._has_begun = anyio.Event()  # the agent has the request
        self._remote = RemoteRunTracker(app, lane)
        self._late_services = LateServices(app, features, lane)
        self._live: Run | None = None
        self._start = RunStart(self._current, features, setup, self._turn, self._remote)
        self._updates = RunUpdates(self._current, self._turn)
        self._approval = ApprovalHold(self._current, self._remote)

    @property
    def lane(self) -> Lane:
        return self._current.lane

    def awaits_approval(self, task: Task) -> bool:
        """Whether the process is being kept alive for this task's approval."""
        return self._approval.is_open and task.id == self.task_id

    async def run(self) -> None:
        # After a stop, the worktree stays locked until the turn's last checkpoint is taken.
        async with AsyncExitStack() as locks:
            with self.scope, log_context.bind(task=self.task_id, iteration=self.lane.name):
                await locks.enter_async_context(self._app.worktrees.lock(self.lane.id))
                async with anyio.create_task_group() as beside:
                    beside.start_soon(self._prepare_for_writes)
                    await self._attempt_or_fail()
                    beside.cancel_scope.cancel()
            await self._turn.end()
        await self._after_call()  # a call that was cut off has had its effects too

    async def _prepare_for_writes(self) -> None:
        await self._has_begun.wait()
        await self._app.clock.pause()  # git would slow down the request that is on its way out
        await self._gate.prepare()

    async def _attempt_or_fail(self) -> None:
        try:
            await self._attempt()
        except StoppedError:
            pass
        except Exception as error:
            log.exception("the run failed unexpectedly")
            async with self._app.store.transaction() as tx:
                await self._remote.release(tx)
                task = await tx.tasks.get(self.task_id)
                if task.state is TaskState.RUNNING:
                    await outcomes.fail(tx, task, TaskFailed("internal", repr(error)))

    async def _after_call(self) -> None:
        for feature in self._features:
            if feature.after_call:
                await feature.after_call(self._app, self.lane)

    async def steer(self, task_id: int) -> None:
        """Send a queued task into the running turn. It stays queued until the agent reads it."""
        async with self._app.store.transaction() as tx:
            task, live = await tx.tasks.get(task_id), self._live
            if live is None or task.sent or task.state is not TaskState.QUEUED:
                return
            await tx.tasks.update(task, sent=True)
            await tx.events.add(RequestSent(task.request.text), task)
        self._updates.steers[task.prompt.id] = task.id
        with suppress(HostError):  # the run reports its own end, and this task then goes next
            await live.send(runs.Steer(task.prompt))

    async def _attempt(self) -> None:
        try:
            if remote := await self._remote.rejoin(self.task_id):
                await self._resume_remote(*remote)
            elif fault := await self._start.prepare():
                await self._end_unstarted(fault)
            elif task := await self._rejected_task():
                await self._secrets.learn_once()
                finding = await rejections.investigate(self._app, self._features, self.lane, task)
                async with self._current.transaction() as (tx, task):
                    await rejections.act_on(self._app.settings, tx, task, finding)
            else:
                await self._secrets.before_request()
                spec = await self._start.build_spec()
                log.info("run starts on %s", self.provider)
                async with self._remote.run(spec) as run:
                    await self._secrets.learn_once()
                    async for event in run:
                        self._has_begun.set()
                        await self._handle(event, run, spec)
        except HostAwayError:
            async with self._current.transaction() as (tx, task):
                await hosts.park(self._app, tx, task)
        except LostError:
            async with self._current.transaction() as (tx, task):
                await self._remote.release(tx)
                if task.state is TaskState.RUNNING:
                    notice = RunLost(self._app.settings.project(self.lane.project).host, task.tool)
                    await outcomes.interrupt(tx, task, notice, crashed=True)
        except HostError as error:
            await self._hold_for_workspace(str(error))

    async def _hold_for_workspace(self, error: str) -> None:
        for explain in filter(None, (feature.explain_workspace for feature in self._features)):
            if shown := await explain(self._app, self.lane):
                async with self._current.transaction() as (tx, task):
                    await self._remote.release(tx)
                    await outcomes.hold(tx, task, Held("workspace", error, task.lane), shown)
                return
        await self._end_unstarted(runs.CannotRun("workspace", error))

    async def _rejected_task(self) -> Task | None:
        """The task, if its last run was rejected and the cause is still to be found."""
        async with self._current.transaction() as (_, task):
            return task if task.rejection and task.rejection.is_pending else None

    async def _resume_remote(self, run: Run, spec: runs.RunSpec) -> None:
        log.info("run is rejoined")
        async with self._app.store.transaction() as tx:
            unfinished = await tx.tasks.unfinished(self.lane.id)
        self._updates.steers = {task.prompt.id: task.id for task in unfinished}
        self._live = run
        async for event in run:
            await self._handle(event, run, spec)

    async def _handle(self, event: runs.RunEvent, run: Run, spec: runs.RunSpec) -> None:
        await self._secrets.before(event)
        if isinstance(event, runs.ToolFinished):
            await self._after_call()
        match event:
            case runs.ApprovalWanted():
                await run.send(await self._approval.reply(event))
            case runs.ToolCalled():
                await self._remote.set_pending_reply(
                    runs.ToolResult(event.id, INTERRUPTED_CALL, is_error=True)
                )
                result = await self._call_tool(event)
                await self._late_services.send(run, spec)
                await run.send(await self._remote.set_pending_reply(result))
            case runs.PendingToolCall() | runs.TurnEnding():
                decision = await self._guards.decide(event)
                if isinstance(event, runs.PendingToolCall) and event.is_shell:
                    await self._late_services.send(run, spec)
                await run.send(await self._remote.set_pending_reply(decision))
            case runs.Ended():
                self._live = None
                await self._turn.end()
                await self._end(event, spec)
            case _:
                self._live = run
                async with self._current.transaction() as (tx, task):
                    await self._updates.record(tx, task, event, spec)
                    await self._remote.advance(tx)

    async def _call_tool(self, call: runs.ToolCalled) -> runs.Reply:
        async with self._current.transaction() as (tx, task):
            lane = await tx.lanes.get(task.lane)
        tool_call = ToolCall(self._app, lane, task, call, self._guards.decide, self._approval.reply)
        return await tool_call.reply(run_spec.tools_for(self._features, lane))

    async def _end_unstarted(self, fault: runs.CannotRun | runs.ProviderDown) -> None:
        with suppress(HostAwayError):
            await self._secrets.learn_once()  # the fault's text is shown
        await self._end(runs.Ended(fault), None)

    async def _end(self, ended: runs.Ended, spec: runs.RunSpec | None) -> None:
        log.info("run ends: %s", type(ended.outcome).__name__)
        result = None
        if isinstance(ended.outcome, runs.Answered):
            result = await results.buttons_for(self._app, self.lane, self.task_id)
        async with self._current.transaction() as (tx, task):
            await self._remote.release(tx)
            await outcomes.record(self._app.settings, tx, task, ended, spec, result)
