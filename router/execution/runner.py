"""Runs a task once: prepares the run, records its events, and answers its requests."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import assert_never

import anyio

from relay import runs
from relay.host import HostAwayError, HostError, LostError, Run
from router.execution import (
    answers,
    approvals,
    lifetimes,
    mcp_servers,
    outcomes,
    questions,
    rejections,
    run_spec,
    sandbox,
)
from router.execution.confinement import project_config
from router.execution.guards import Guards
from router.execution.permissions import grants
from router.execution.permissions.services import LateServices
from router.execution.permissions.store import for_task
from router.execution.providers import outages, probes
from router.execution.remote import hosts
from router.execution.remote.tracker import RemoteRunTracker
from router.execution.setup.waiting import SetupGate
from router.execution.turns import results
from router.execution.turns.recorder import TurnRecorder
from router.model.events import FirstOutput, RequestSent, SessionCompacted
from router.model.notices import PluginsMissing, RunLost, SimpleReply, TaskFailed
from router.model.records import Lane, Origin, Task, TaskState
from router.runtime import env_secrets, log_context
from router.runtime.context import AppContext
from router.runtime.feature import Feature
from router.runtime.tool_calls import ToolCall
from router.store.database import Transaction

log = logging.getLogger(__name__)

INTERRUPTED_CALL = (
    "The router was restarted during this call, so it may or may not have taken effect."
)


class _StoppedError(Exception):
    """The task was stopped during its run, so the run's further events are ignored."""


class Runner:
    def __init__(
        self, app: AppContext, features: Sequence[Feature], lane: Lane, task: Task
    ) -> None:
        self._app, self._features = app, features
        self.lane, self.task_id, self.provider = lane, task.id, task.provider
        self.scope = anyio.CancelScope()
        self._setup = SetupGate(app, lane, task)
        self._turn = TurnRecorder(app, lane, task)
        self._guards = Guards(app, features, lane, task, self._setup, self._turn)
        self._remote = RemoteRunTracker(app, lane)
        self._late_services = LateServices(app, features, lane)
        self._live: Run | None = None
        self._awaits_approval = False  # an approval is open, and the process is kept for it
        self._steers: dict[str, int] = {}  # task ids by prompt id

    def awaits_approval(self, task: Task) -> bool:
        """Whether the process is being kept alive for this task's approval."""
        return self._awaits_approval and task.id == self.task_id

    async def run(self) -> None:
        with self.scope, log_context.bind(task=self.task_id, iteration=self.lane.name):
            async with self._turn.in_background():
                await self._attempt_or_fail()
        await self._turn.end()
        await self._after_call()  # a call that was cut off has had its effects too

    async def _attempt_or_fail(self) -> None:
        try:
            async with self._app.worktrees.lock(self.lane.id):
                await self._attempt()
        except _StoppedError:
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
        self._steers[task.prompt.id] = task.id
        with suppress(HostError):  # the run reports its own end, and this task then goes next
            await live.send(runs.Steer(task.prompt))

    async def _attempt(self) -> None:
        try:
            if remote := await self._remote.rejoin(self.task_id):
                await self._resume_remote(*remote)
            elif fault := await self._prepare():
                await self._end(runs.Ended(fault), None)
            elif task := await self._rejected_task():
                finding = await rejections.investigate(self._app, self._features, self.lane, task)
                async with self._with_task() as (tx, task):
                    await rejections.act_on(self._app.settings, tx, task, finding)
            else:
                spec = await self._build_spec()
                log.info("run starts on %s", self.provider)
                async with self._remote.run(spec) as run:
                    async for event in run:
                        await self._handle(event, run, spec)
        except HostAwayError:
            async with self._with_task() as (tx, task):
                await hosts.park(self._app, tx, task)
        except LostError:
            async with self._with_task() as (tx, task):
                await self._remote.release(tx)
                if task.state is TaskState.RUNNING:
                    notice = RunLost(self._app.settings.project(self.lane.project).host, task.tool)
                    await outcomes.interrupt(tx, task, notice, crashed=True)
        except HostError as error:
            await self._end(runs.Ended(runs.CannotRun("workspace", str(error))), None)

    async def _rejected_task(self) -> Task | None:
        """The task, if its last run was rejected and the cause is still to be found."""
        async with self._with_task() as (_, task):
            return task if task.rejection and task.rejection.is_pending else None

    async def _resume_remote(self, run: Run, spec: runs.RunSpec) -> None:
        log.info("run is rejoined")
        async with self._app.store.transaction() as tx:
            self._steers = {t.prompt.id: t.id for t in await tx.tasks.unfinished(self.lane.id)}
        self._live = run
        async for event in run:
            await self._handle(event, run, spec)

    async def _prepare(self) -> runs.CannotRun | runs.ProviderDown | None:
        """Open the worktree, start `setup` and probe the provider. Returns what prevents a run."""
        if no_sandbox := await sandbox.check(self._app, self.lane):
            return no_sandbox
        project, workspace = self.lane.project, self.lane.workspace
        host = self._app.host_of(project, wait=False)
        await host.open_workspace(workspace, self._app.settings.project(project).env_files)
        for before_run in filter(None, (feature.before_run for feature in self._features)):
            await before_run(self._app, self.lane)
        if self.lane.merged:
            await host.repo.catch_up(workspace)
        await env_secrets.learn_secrets(self._app, project, workspace, wait=False)
        await self._setup.begin()
        route = self._app.settings.every_provider[self.provider].route
        return await probes.verify(self._app, project, route, workspace.project, wait=False)

    async def _build_spec(self) -> runs.RunSpec:
        app = self._app
        instructions = await run_spec.instructions(app, self._features, self.lane)
        sandboxed = await sandbox.is_sandboxed(app, self.lane)
        await sandbox.announce(app, self.lane, self.task_id)
        config = await project_config.for_run(app, self.lane)
        async with self._with_task() as (tx, task):
            lane = await lifetimes.before_run(app.settings, tx, task)
            await self._turn.begin(tx, lane, task)
            await outages.announce(app.settings, tx, lane, task)
            spec = await run_spec.build(
                app, self._features, tx, lane, task, instructions, sandboxed=sandboxed
            )
            spec = replace(spec, project_config=config)
            if not (task.sent or task.reply):
                is_ours = task.origin is Origin.ROUTER
                sent = RequestSent(task.request.text, "router" if is_ours else "user")
                await tx.events.add(sent, task)
            await tx.tasks.update(task, sent=True, parts=())
            await self._remote.register(tx, task, spec)
        return spec

    async def _handle(self, event: runs.RunEvent, run: Run, spec: runs.RunSpec) -> None:
        if isinstance(event, runs.ToolFinished | runs.Ended):  # a tool may have written an env file
            await env_secrets.learn_secrets(
                self._app, self.lane.project, self.lane.workspace, wait=False
            )
        if isinstance(event, runs.ToolFinished):
            await self._after_call()
        match event:
            case runs.ApprovalWanted():
                await run.send(await self._approve(event))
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
                async with self._with_task() as (tx, task):
                    await self._record(tx, task, event, spec)
                    await self._remote.advance(tx)

    async def _record(
        self, tx: Transaction, task: Task, event: runs.RunUpdate, spec: runs.RunSpec
    ) -> None:
        match event:
            case runs.Started(session, plugins):
                # Storing a resumed session again would undo a `new session` sent just now.
                if session != spec.session:
                    self.lane = await lifetimes.begin_session(tx, task, session)
                required = self._app.settings.claude.required_plugins
                missing = tuple(name for name in required if name.partition("@")[0] not in plugins)
                edit_key = f"plugins:{session}:{missing}"
                if missing and not await tx.outbox.by_edit_key(edit_key):
                    await tx.outbox.add(task.place, PluginsMissing(missing), edit_key=edit_key)
            case runs.PromptTaken(prompt_id, digest):
                owner = await tx.tasks.get(self._steers.get(prompt_id, task.id))
                if not owner.reply:
                    await tx.events.add_handover(owner, digest)
            case runs.Compacted():
                await tx.events.add(SessionCompacted(), task)
            case runs.ModelSpoke():
                await outages.record_success(tx, self.provider, made_progress=False)
                if self.lane.cut:
                    self.lane = await tx.lanes.update(self.lane, cut=None)
                after = tx.now - await tx.events.ready_since(task)
                await tx.events.add(FirstOutput(self.provider, after), task)
                await outages.end_wait(tx, task)
                if task.reported_outages:
                    await tx.tasks.update(task, reported_outages=())
                    await tx.outbox.add(task.place, SimpleReply("provider_back"))
            case runs.McpServersChecked():
                await mcp_servers.report(tx, self.lane.project, task.place, event)
            case runs.Narrated(line):
                await tx.tasks.update(task, narration=line)
            case runs.Wrote(text):
                await answers.add(tx, task, text)
            case runs.ToolStarted(summary, todos):
                await tx.tasks.update(
                    task, tool=summary, todos=task.todos if todos is None else todos
                )
            case runs.ToolFinished(still_running):
                await tx.tasks.update(task, tool=still_running, crashes=0)
                await outages.record_success(tx, self.provider)
            case runs.SubagentsChanged(parts):
                await tx.tasks.update(task, parts=parts)
            case runs.SubagentStarted(agent):
                await tx.tasks.update(task, agents=(*task.agents, agent))
            case runs.ModeChanged(planning):
                await tx.tasks.update(task, planning=planning)
            case runs.Steered(prompt_id):
                steer = await tx.tasks.get(self._steers.pop(prompt_id))
                await self._turn.join(tx, steer)
                if steer.state is TaskState.QUEUED:
                    steer = await tx.tasks.move(steer, TaskState.RUNNING)
                    await tx.tasks.move(steer, TaskState.DONE)
            case _:
                assert_never(event)

    async def _approve(self, wanted: runs.ApprovalWanted) -> runs.Reply:
        """Unless a grant covers it, ask the user, and keep the process alive for `approval_hold`.

        If the answer takes longer, the run ends, and the answer resumes the session later.
        """
        app = self._app
        wanted = replace(wanted, approval=grants.with_offer(wanted.approval, self.lane.workspace))
        async with self._with_task() as (tx, before):
            if allow := approvals.use_grant(before.grant, wanted):
                # Drop the grant first, so that the call runs at most once.
                await tx.tasks.update(before, grant=None)
            elif grants.cover(
                await for_task(tx, before), wanted.approval, app.settings.claude.allowed_tools
            ):
                allow = runs.Allow(wanted.id)
            if allow:
                await self._remote.advance(tx, allow)
                return allow
            question = await questions.ask(tx, before, wanted.approval)
            await self._remote.advance(tx, runs.Postpone(wanted.id))
            self._awaits_approval = True
        await app.store.changed.until(self._is_running, tx.now + app.settings.claude.approval_hold)
        async with self._with_task() as (tx, task):
            self._awaits_approval = False
            # A reply cannot carry files, so an answer with files is treated like a late one.
            if task.state is not TaskState.RUNNING or task.prompt.files:
                return runs.Postpone(wanted.id)
            await tx.tasks.update(task, reply=before.reply, sent=True, grant=None)
            verdict = (await tx.questions.get(question.id)).verdict
            reply = approvals.reply(wanted, verdict, task.prompt)
            await self._remote.advance(tx, reply)
        return reply

    async def _is_running(self) -> bool:
        async with self._with_task() as (_, task):
            return task.state is TaskState.RUNNING

    async def _call_tool(self, call: runs.ToolCalled) -> runs.Reply:
        async with self._with_task() as (tx, task):
            lane = await tx.lanes.get(task.lane)
        tool_call = ToolCall(self._app, lane, task, call, self._guards.decide, self._approve)
        return await tool_call.reply(run_spec.tools_for(self._features, lane))

    async def _end(self, ended: runs.Ended, spec: runs.RunSpec | None) -> None:
        log.info("run ends: %s", type(ended.outcome).__name__)
        result = None
        if isinstance(ended.outcome, runs.Answered):
            result = await results.buttons_for(self._app, self.lane, self.task_id)
        async with self._with_task() as (tx, task):
            await self._remote.release(tx)
            await outcomes.record(self._app.settings, tx, task, ended, spec, result)

    @asynccontextmanager
    async def _with_task(self) -> AsyncIterator[tuple[Transaction, Task]]:
        """A transaction and the task's current row. Raises if the task has been stopped."""
        async with self._app.store.transaction() as tx:
            task = await tx.tasks.get(self.task_id)
            if task.state is TaskState.STOPPED:
                raise _StoppedError
            yield tx, task
