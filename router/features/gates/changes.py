"""A change on its way through the gates, and what a kind of change must be able to do."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal, Protocol

from router.api import AppContext, Notice, Transaction


class Stage(StrEnum):
    WAITING = "waiting"  # for its target's turn, or for the breaker
    TRYING = "trying"  # in the first three gates, which start again after a restart
    APPLYING = "applying"
    DEPLOYING = "deploying"
    OBSERVING = "observing"
    UNDOING = "undoing"
    REDEPLOYING = "redeploying"
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"
    UNDONE = "undone"
    STUCK = "stuck"  # it should have been undone, and could not be


# `Changes.move` enforces this. A stage that waits on something outside, as OBSERVING does, sets
# `wake_at` and stays where it is: the pipeline runs it again then, even after a restart.
MOVES: dict[Stage, set[Stage]] = {
    Stage.WAITING: {Stage.TRYING, Stage.STOPPED},
    Stage.TRYING: {Stage.APPLYING, Stage.FAILED, Stage.STOPPED},
    # Back to TRYING if the target has moved since the snapshot.
    Stage.APPLYING: {Stage.DEPLOYING, Stage.TRYING, Stage.FAILED, Stage.STOPPED},
    # Straight to DONE only when a backup is restored.
    Stage.DEPLOYING: {Stage.OBSERVING, Stage.UNDOING, Stage.DONE, Stage.STOPPED},
    Stage.OBSERVING: {Stage.DONE, Stage.UNDOING, Stage.STOPPED},
    Stage.UNDOING: {Stage.REDEPLOYING, Stage.STUCK, Stage.STOPPED},
    Stage.REDEPLOYING: {Stage.UNDONE, Stage.STOPPED},
    # The user can still ask for a rollback.
    Stage.DONE: {Stage.UNDOING},
    Stage.STUCK: {Stage.UNDOING},
    Stage.FAILED: set(),
    Stage.STOPPED: set(),
    Stage.UNDONE: set(),
}
# The pipeline has nothing more to do.
ENDED = (Stage.DONE, Stage.FAILED, Stage.STOPPED, Stage.UNDONE, Stage.STUCK)
# The change is applied, and can be undone.
IN_FORCE = tuple(stage for stage, moves in MOVES.items() if Stage.UNDOING in moves)


@dataclass(frozen=True)
class Finding:
    why: str  # a key under `finding` in the catalogue
    detail: str = ""
    advice: str = ""  # for Claude, should it be asked to mend this


@dataclass(frozen=True)
class Check:
    """What a gate says. With nothing to run, it has verified nothing."""

    state: Literal["passed", "unverified", "failed", "unconfirmed"]
    finding: Finding | None = None
    warnings: tuple[Finding, ...] = ()

    @property
    def stops(self) -> bool:
        return self.state in ("failed", "unconfirmed")


@dataclass(frozen=True)
class Sample:
    at: float
    finding: Finding | None  # None if it passed


@dataclass(frozen=True)
class Change:
    kind: str
    target: str  # changes to one target go one at a time, and share a breaker
    reason: str
    lane: int | None
    place: int
    user: int
    automatic: bool  # not typed by the user just now, and so subject to the breaker
    data: dict[str, Any]  # its kind's own
    stage: Stage = Stage.WAITING
    tries: int = 0
    rollback: str = ""
    candidate: str = ""
    checks: tuple[Check, ...] = ()  # of the gates that it has been through, in order
    was_healthy: bool = False  # just before it was applied
    samples: tuple[Sample, ...] = ()
    wake_at: float = 0
    cause: Finding | None = None  # why it is being undone
    setback: Finding | None = None  # what went wrong in undoing it
    id: int = 0


class ChangeHandler(Protocol):
    """One change, seen by its kind. Any step may be cut off and repeated, or raise `HostError`."""

    @property
    def window(self) -> float:
        """For how many seconds to observe."""

    async def snapshot(self) -> str:
        """Make the rollback point."""

    async def load(self) -> tuple[str, Check]:
        """Make the candidate, and judge it."""

    async def smoke(self) -> Check: ...

    async def tidy(self) -> None:
        """Clear away what the trial left."""

    async def apply(self) -> bool:
        """False if the target has moved since the snapshot."""

    async def deploy(self) -> Check: ...

    async def sample(self) -> Check: ...

    async def undo(self) -> Finding | None:
        """Returns what prevented it, if anything did."""

    async def report(self, tx: Transaction) -> None:
        """It has just reached its stage: act on that, and tell the user."""


Kind = Callable[[AppContext, Change], ChangeHandler]


class Gates(Notice, tag="Gates"):
    """A change's card, edited in place."""

    reason: str
    stage: Stage
    checks: tuple[Check, ...] = ()
    passed_samples: int = 0


class Cooling(Notice, tag="Cooling"):
    why: Literal["cooling", "paused", "deferred"]
    target: str
    until: float
    pings = True
