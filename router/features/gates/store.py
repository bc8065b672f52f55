"""The gates' tables."""

from __future__ import annotations

from dataclasses import dataclass

from router.api import IllegalMoveError, Table, Transaction, events
from router.features.gates import health
from router.features.gates.changes import ENDED, MOVES, Change, Gates, Stage

_OPEN = f"stage NOT IN {tuple(stage.value for stage in ENDED)}"
_FIRST_GATES = ("snapshot", "load", "smoke")


@dataclass(frozen=True)
class Streak:
    """A target's failures in a row, and until when its automatic changes wait."""

    id: str  # the target
    failures: int = 0
    until: float = 0
    failed_at: tuple[float, ...] = ()  # the time of each


class Streaks(Table[Streak]):
    name, record = "streaks", Streak

    async def of(self, target: str) -> Streak:
        return await self.find(target) or Streak(target)


class Changes(Table[Change]):
    name, record = "changes", Change
    _tx: Transaction  # it uses the core's tables too

    async def post_status(self, change: Change) -> None:
        """Give the change a status message of its own, which `move` keeps up to date."""
        await self._tx.outbox.add(change.place, status(change), edit_key=_edit_key(change))

    async def move(self, change: Change, stage: Stage, **fields: object) -> None:
        """The only way that a change's stage changes. Naming its present stage saves progress."""
        before = await self.get(change.id)
        if stage is not before.stage and stage not in MOVES[before.stage]:
            raise IllegalMoveError(f"change {change.id}: {before.stage} -> {stage}")
        change = await self.update(before, stage=stage, **fields)
        await self._tx.outbox.revise(_edit_key(change), status(change))
        if stage is not before.stage:
            lane = await self._tx.lanes.get(change.lane) if change.lane else None
            await self._tx.events.add(events.ChangeMoved(change.reason, change.id, stage), lane)
            if failure := _failure(before.stage, change):
                project = lane.project if lane else await self._project_at(change.place)
                await self._tx.events.add(events.GateFailed(failure, project), lane)

    async def _project_at(self, place: int) -> str:
        """The project of a thread or a channel, or empty if it has none."""
        if thread := await self._tx.threads.find(place):
            return (await self._tx.lanes.get(thread.lane)).project
        binding = await self._tx.bindings.find(place)
        return binding.project if binding else ""

    async def targets(self) -> list[str]:
        """The targets that have a change which has not ended."""
        sql = f"SELECT DISTINCT target FROM changes WHERE {_OPEN}"
        return [row["target"] for row in await self._tx.execute(sql)]

    async def open_on(self, target: str) -> list[Change]:
        """The target's changes that have not ended, the oldest first."""
        return await self._all(f"WHERE target = ? AND {_OPEN} ORDER BY id", target)

    async def of_lane(self, lane: int) -> list[Change]:
        """The latest first."""
        return await self._all("WHERE lane = ? ORDER BY id DESC", lane)

    async def latest(self, kind: str, reason: str) -> Change | None:
        return await self._first("WHERE kind = ? AND reason = ? ORDER BY id DESC", kind, reason)


def status(change: Change) -> Gates:
    return Gates(change.reason, change.stage, change.checks, health.passed(change.samples))


def _failure(was: Stage, change: Change) -> str:
    """For the history: the gate that the change has just failed, and why. Empty if none."""
    last = change.checks[-1] if change.checks else None
    if change.stage is Stage.STUCK:
        gate, findings = "undo", [change.undo_error]
    elif not (last and last.state == "failed"):
        return ""
    elif change.stage is Stage.FAILED:
        gate = "apply" if was is Stage.APPLYING else _FIRST_GATES[len(change.checks) - 1]
        findings = [last.finding]
    elif change.stage is Stage.UNDOING and was in (Stage.DEPLOYING, Stage.OBSERVING):
        gate = "deploy" if was is Stage.DEPLOYING else "observe"
        findings = [last.finding, *[s.finding for s in change.samples if s.finding][-1:]]
    else:
        return ""
    causes = (f"({finding.why}) {finding.detail}".strip() for finding in findings if finding)
    return "\n".join([f"{change.reason}: {gate} failed", *causes])


def _edit_key(change: Change) -> str:
    return f"gates:{change.id}"
