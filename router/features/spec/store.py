"""A run of the workflow, and its table."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from router.api import Table, Transaction, events

SpecState = Literal[
    "offered",  # waits for the user to accept the set-up
    "setting_up",
    "advancing",  # the engine is to be asked for the next step
    "working",  # `task` is doing a step, or making changes that were asked for
    "repeating",  # `task` is to be tried again
    "at_gate",
    "approving",  # the approval counts if the documents are still those that were shown
    "halted",
    "finished",
    "stopped",
]
WAITING_FOR_USER = ("offered", "at_gate", "halted")
_OPEN = "state NOT IN ('finished', 'stopped')"


@dataclass(frozen=True)
class SpecRun:
    lane: int
    user: int
    # The `!spec` message. Its text stays in the inbox alone, where deleting the message erases it.
    place: int
    message: int
    since: float  # when it entered its state
    state: SpecState = "advancing"
    resumes: SpecState = "advancing"  # the state that a halted run continues in
    step: str = ""
    verdicts: dict[str, str] = field(default_factory=dict)  # by step
    task: int = 0  # the step's, or at a gate the lane's latest that has been seen
    earlier: dict[str, str] = field(default_factory=dict)  # the specifications that it began with
    folder: str = ""  # its own, once the specification is written
    card: int = 0  # counts its cards, so that an earlier one's buttons do nothing
    shown: str = ""  # the digest of the documents on the gate's card
    id: int = 0


class SpecRuns(Table[SpecRun]):
    name, record = "spec_runs", SpecRun
    _tx: Transaction  # it uses the core's tables too

    async def open_in(self, lane: int) -> SpecRun | None:
        return await self._first(f"WHERE lane = ? AND {_OPEN}", lane)

    async def all_open(self) -> list[SpecRun]:
        return await self._all(f"WHERE {_OPEN}")

    async def latest_with_documents(self, lane: int) -> SpecRun | None:
        clause = "WHERE lane = ? AND folder != '' AND state != 'stopped' ORDER BY id DESC"
        return await self._first(clause, lane)

    async def move(self, run: SpecRun, state: SpecState, **changes: object) -> SpecRun:
        moved = await self.update(run, state=state, since=self._tx.now, **changes)
        if event := _milestone(run, moved):
            await self._tx.events.add(event, await self._tx.lanes.get(run.lane))
        return moved


def _milestone(before: SpecRun, after: SpecRun) -> events.SpecMoved | None:
    """What the iteration's history says of a move, if anything."""
    match before.state, after.state, after.verdicts.get(after.step):
        case "approving", "advancing", "approve":
            return events.SpecMoved("approved", after.step)
        case "at_gate", "working", "reject":
            return events.SpecMoved("rejected", after.step)
    match after.state:
        case "at_gate" | "halted" | "finished" | "stopped" if after.state != before.state:
            return events.SpecMoved(after.state, after.step)
    return None
