"""Stores what a run reports while it works."""

from __future__ import annotations

from typing import assert_never

from relay import runs
from router.execution import answers, lifetimes, mcp_servers
from router.execution.providers import outages
from router.execution.running.current import CurrentTask
from router.execution.turns.recorder import TurnRecorder
from router.model.events import FirstOutput, SessionCompacted
from router.model.notices import PluginsMissing, SimpleReply
from router.model.records import Task, TaskState
from router.store.database import Transaction


class RunUpdates:
    def __init__(self, current: CurrentTask, turn: TurnRecorder) -> None:
        self._current, self._turn = current, turn
        self.steers: dict[str, int] = {}  # the tasks sent into the turn, by their prompts' ids

    async def record(
        self, tx: Transaction, task: Task, event: runs.RunUpdate, spec: runs.RunSpec
    ) -> None:
        match event:
            case runs.Started(session, plugins):
                # Storing a resumed session again would undo a `new session` sent just now.
                if session != spec.session:
                    self._current.lane = await lifetimes.begin_session(tx, task, session)
                required = self._current.app.settings.claude.required_plugins
                missing = tuple(name for name in required if name.partition("@")[0] not in plugins)
                edit_key = f"plugins:{session}:{missing}"
                if missing and not await tx.outbox.by_edit_key(edit_key):
                    await tx.outbox.add(task.place, PluginsMissing(missing), edit_key=edit_key)
            case runs.PromptTaken(prompt_id, digest):
                owner = await tx.tasks.get(self.steers.get(prompt_id, task.id))
                if not owner.reply:
                    await tx.events.add_handover(owner, digest)
            case runs.Compacted():
                await tx.events.add(SessionCompacted(), task)
            case runs.ModelResponded():
                await outages.record_success(tx, self._current.provider, made_progress=False)
                if self._current.lane.cut:
                    self._current.lane = await tx.lanes.update(self._current.lane, cut=None)
                after = tx.now - await tx.events.ready_since(task)
                await tx.events.add(FirstOutput(self._current.provider, after), task)
                await outages.end_wait(tx, task)
                if task.reported_outages:
                    await tx.tasks.update(task, reported_outages=())
                    await tx.outbox.add(task.place, SimpleReply("provider_back"))
            case runs.McpServersChecked():
                await mcp_servers.report(tx, self._current.lane.project, task.place, event)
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
                await outages.record_success(tx, self._current.provider)
            case runs.SubagentsChanged(parts):
                await tx.tasks.update(task, parts=parts)
            case runs.SubagentStarted(agent):
                await tx.tasks.update(task, agents=(*task.agents, agent))
            case runs.ModeChanged(planning):
                await tx.tasks.update(task, planning=planning)
            case runs.Steered(prompt_id):
                steer = await tx.tasks.get(self.steers.pop(prompt_id))
                await self._turn.join(tx, steer)
                if steer.state is TaskState.QUEUED:
                    steer = await tx.tasks.move(steer, TaskState.RUNNING)
                    await tx.tasks.move(steer, TaskState.DONE)
            case _:
                assert_never(event)
