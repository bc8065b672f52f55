"""The table of lasting grants."""

from __future__ import annotations

from router.execution.permissions import grants
from router.execution.permissions.grants import Grant
from router.model.records import Lane, Task
from router.store.database import Transaction
from router.store.table import Table

_HAS_ENDED = "session != '' AND NOT EXISTS (SELECT 1 FROM lanes WHERE session = grants.session)"


class Grants(Table[Grant]):
    name, record = "grants", Grant

    async def add(self, grant: Grant) -> None:
        await self._tx.execute(f"DELETE FROM grants WHERE {_HAS_ENDED}")
        same = "WHERE (kind, value, project, session) = (?, ?, ?, ?)"
        if not await self._first(same, grant.kind, grant.value, grant.project, grant.session):
            await self.put(grant)

    async def of_project(self, project: str) -> list[Grant]:
        """Those that hold somewhere in the project, oldest first."""
        clause = f"WHERE project IN ('', ?) AND NOT ({_HAS_ENDED}) ORDER BY id"
        return await self._all(clause, project)


async def for_lane(tx: Transaction, lane: Lane) -> list[Grant]:
    """The grants that hold for every task of the lane's session."""
    return [g for g in await Grants(tx).of_project(lane.project) if g.session in ("", lane.session)]


async def for_task(tx: Transaction, task: Task) -> list[Grant]:
    """The grants that hold for a task, with the hosts and services that it was allowed once.

    Those last for the task, or a command that needs two hosts would ask for each in turn for ever.
    """
    lane = await tx.lanes.get(task.lane)
    found = await for_lane(tx, lane)
    for question in await tx.questions.allowed_once(task):
        if question.approval and question.approval.is_for_network:
            found += grants.given_by(question.approval, "always", lane.project, "")
    return found
