"""Answers a run that wants an approval, and keeps it alive while the user decides."""

from __future__ import annotations

from dataclasses import replace

from relay import runs
from router.execution import approvals, questions
from router.execution.permissions import grants
from router.execution.permissions.store import for_task
from router.execution.remote.tracker import RemoteRunTracker
from router.execution.running.current import CurrentTask
from router.model.records import TaskState


class ApprovalHold:
    def __init__(self, current: CurrentTask, remote: RemoteRunTracker) -> None:
        self._current, self._remote = current, remote
        self.is_open = False  # the user has been asked, and the process is kept for the answer

    async def reply(self, wanted: runs.ApprovalWanted) -> runs.Reply:
        """Unless a grant covers it, ask the user, and keep the process alive for `approval_hold`.

        If the answer takes longer, the run ends, and the answer resumes the session later.
        """
        app = self._current.app
        wanted = replace(
            wanted, approval=grants.with_offer(wanted.approval, self._current.lane.workspace)
        )
        async with self._current.transaction() as (tx, before):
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
            self.is_open = True
        await app.store.changed.until(self._is_running, tx.now + app.settings.claude.approval_hold)
        async with self._current.transaction() as (tx, task):
            self.is_open = False
            # A reply cannot carry files, so an answer with files is treated like a late one.
            if task.state is not TaskState.RUNNING or task.prompt.files:
                return runs.Postpone(wanted.id)
            await tx.tasks.update(task, reply=before.reply, sent=True, grant=None)
            verdict = (await tx.questions.get(question.id)).verdict
            reply = approvals.reply(wanted, verdict, task.prompt)
            await self._remote.advance(tx, reply)
        return reply

    async def _is_running(self) -> bool:
        async with self._current.transaction() as (_, task):
            return task.state is TaskState.RUNNING
