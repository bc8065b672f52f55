"""A turn of an iteration that has its own worktree, and its table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from relay.repo import Checkpoint
from router.model.records import Lane, SessionCut
from router.store.table import Table


@dataclass(frozen=True)
class Conversation:
    """Where a lane's next run would continue."""

    session: str | None
    cut: SessionCut | None
    began: float

    @classmethod
    def of(cls, lane: Lane) -> Conversation:
        return cls(lane.session, lane.cut, lane.session_began)


@dataclass(frozen=True)
class Turn:
    """All the runs of one task. `Host.diff` of its `trees` is what it changed."""

    id: int  # the task's
    lane: int
    parent: int  # the turn that it followed, or 0
    prompt: str  # the id of its first message in the session
    base: str
    was_merged: bool  # the iteration, when the turn began
    earlier: Conversation
    later: Conversation | None = None  # set when it is undone
    joined: tuple[int, ...] = ()  # the tasks that were sent into it while it ran
    before: Checkpoint | None = None  # None if it called no tool that can write
    after: Checkpoint | None = None  # None also while a run may be writing
    failure: str = ""  # why it has no `before`, although it may have written
    state: Literal["standing", "undoing", "undone", "redoing"] = "standing"
    is_half_restored: bool = False  # an undo or a redo failed on the way

    @property
    def trees(self) -> tuple[str, str] | None:
        """Its files before and after, if both are known and they differ."""
        if self.before and self.after and self.before.files != self.after.files:
            return self.before.files, self.after.files
        return None

    @property
    def changed_files(self) -> bool:
        """Whether it changed, or may have changed, a file or a commit."""
        if self.before is None:
            return bool(self.failure)
        return self.after is None or not self.before.is_same_work(self.after)


class Turns(Table[Turn]):
    name, record = "turns", Turn

    async def of(self, lane: int) -> list[Turn]:
        return await self._all("WHERE lane = ? ORDER BY id", lane)

    async def numbered(self, lane: int) -> list[Turn]:
        """The turns that changed a file, as the user counts them. An undone one keeps its place."""
        return [turn for turn in await self.of(lane) if turn.trees]

    async def latest(self, lane: int) -> Turn | None:
        """The last turn that has not been undone."""
        return await self._first("WHERE lane = ? AND state != 'undone' ORDER BY id DESC", lane)

    async def last_changes(self, lanes: list[int]) -> dict[int, Turn]:
        """For each of these lanes that is not merged, the last finished turn that left changes."""
        unmerged = "SELECT value FROM json_each(?) JOIN lanes ON lanes.id = value AND NOT merged"
        is_done = "(SELECT state FROM tasks WHERE tasks.id = turns.id) = 'done'"
        clause = f"WHERE lane IN ({unmerged}) AND state = 'standing' AND {is_done} ORDER BY id"
        return {turn.lane: turn for turn in await self._all(clause, lanes) if turn.changed_files}

    async def undone_after(self, lane: int, parent: int) -> Turn | None:
        clause = "WHERE lane = ? AND parent = ? AND state = 'undone' ORDER BY id DESC"
        return await self._first(clause, lane, parent)

    async def being_restored(self) -> list[Turn]:
        return await self._all("WHERE state IN ('undoing', 'redoing')")

    async def is_restoring(self, lane: int) -> bool:
        """Whether an undo or redo is unfinished, so that the lane's files are about to change."""
        return any(turn.lane == lane for turn in await self.being_restored())

    async def forget(self, lane: int) -> None:
        await self._tx.execute("DELETE FROM turns WHERE lane = ?", lane)
