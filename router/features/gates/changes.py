"""A change that goes through the gates: its stages, its record and its handler's interface."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, Literal, Protocol

from relay.host import HostError
from relay.stored_names import stored_as
from router.api import AppContext, Notice, Transaction

log = logging.getLogger(__name__)


class Stage(StrEnum):
    WAITING = "waiting"  # for its target's turn, or for the breaker
    TRYING = "trying"  # in the first three gates, which start again after a restart
    APPLYING = "applying"
    PROPOSED = "proposed"  # others decide, as in a pull request; it holds up no other change
    ACCEPTED = "accepted"  # by them, and waiting for its target's turn again
    DEPLOYING = "deploying"
    OBSERVING = "observing"
    UNDOING = "undoing"
    UNDO_PROPOSED = "undo_proposed"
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
    Stage.APPLYING: {Stage.DEPLOYING, Stage.PROPOSED, Stage.TRYING, Stage.FAILED, Stage.STOPPED},
    Stage.PROPOSED: {Stage.ACCEPTED, Stage.STOPPED},
    Stage.ACCEPTED: {Stage.APPLYING, Stage.STOPPED},
    # Straight to DONE only when a backup is restored.
    Stage.DEPLOYING: {Stage.OBSERVING, Stage.UNDOING, Stage.DONE, Stage.STOPPED},
    Stage.OBSERVING: {Stage.DONE, Stage.UNDOING, Stage.STOPPED},
    Stage.UNDOING: {Stage.REDEPLOYING, Stage.UNDO_PROPOSED, Stage.STUCK, Stage.STOPPED},
    Stage.UNDO_PROPOSED: {Stage.UNDOING, Stage.DONE},
    Stage.REDEPLOYING: {Stage.UNDONE, Stage.STOPPED},
    # The user can still ask for a rollback.
    Stage.DONE: {Stage.UNDOING},
    Stage.STUCK: {Stage.UNDOING},
    Stage.FAILED: set(),
    Stage.STOPPED: set(),
    Stage.UNDONE: set(),
}
QUEUED = (Stage.WAITING, Stage.ACCEPTED)
_PROPOSED = (Stage.PROPOSED, Stage.UNDO_PROPOSED)
# The pipeline has nothing more to do, unless someone hands the change back.
ENDED = (Stage.DONE, Stage.FAILED, Stage.STOPPED, Stage.UNDONE, Stage.STUCK, *_PROPOSED)
# The change is applied, and can be undone.
IN_FORCE = tuple(stage for stage, moves in MOVES.items() if Stage.UNDOING in moves)


@dataclass(frozen=True)
class Finding:
    """A problem or a warning that a check found."""

    why: str  # a key under `finding` in the catalogue
    detail: str = ""
    advice: str = ""  # for Claude, if it is asked to fix this


class InTheWayError(HostError):
    """The user's uncommitted files keep a change from being applied. It lists one on each line."""


def finding_for(error: Exception, why: str = "error") -> Finding:
    """Turn an exception into a finding. Any but a `HostError` is a bug, and is logged."""
    if isinstance(error, InTheWayError):
        return Finding("in_the_way", str(error))
    if isinstance(error, HostError):
        return Finding(why, str(error))
    log.error("a check raised an exception", exc_info=error)
    return Finding("error", repr(error))


@dataclass(frozen=True)
class Check:
    """The result of one gate. It is "unverified" if the gate had nothing to run."""

    state: Literal["passed", "unverified", "failed", "unconfirmed"]
    finding: Finding | None = None
    warnings: tuple[Finding, ...] = ()

    @property
    def stops(self) -> bool:
        return self.state in ("failed", "unconfirmed")


@dataclass(frozen=True)
class Sample:
    """One run of the health check."""

    at: float
    finding: Finding | None  # None if it passed


@dataclass(frozen=True)
class Change:
    kind: str  # selects its `ChangeHandler`
    target: str  # changes to one target go one at a time, and share a breaker
    reason: str  # its name for the user, such as the iteration's
    lane: int | None
    place: int
    user: int
    automatic: bool  # not typed by the user just now, and so subject to the breaker
    data: dict[str, Any]  # what its kind's handler needs
    stage: Stage = Stage.WAITING
    tries: int = 0  # how often the gates have started again because the target moved
    rollback: str = ""  # what `snapshot` returned, such as the base's commit
    candidate: str = ""  # what `load` made, such as the merge commit
    checks: tuple[Check, ...] = ()  # of the gates that it has been through, in order
    was_healthy: bool = False  # just before it was applied
    samples: tuple[Sample, ...] = ()
    wake_at: float = 0  # its stage does not run before this time
    cause: Finding | None = None  # why it is being undone
    undo_error: Annotated[Finding | None, stored_as("setback")] = None
    id: int = 0


class AwaitingDecision:
    """The result of a step that others must agree to. It is called again after `api.accept`."""


@dataclass(frozen=True)
class NotYet:
    """The result of a sample that cannot be taken before `until`."""

    until: float


class ChangeHandler(Protocol):
    """Does the steps of one change, in the way that its kind needs.

    Any step may raise `HostError`, or be cut off by a crash and called again.
    """

    @property
    def window(self) -> float:
        """For how many seconds to observe."""

    async def snapshot(self) -> str:
        """Record the target's present state, and return what `undo` needs to go back to it."""

    async def load(self) -> tuple[str, Check]:
        """Prepare the change without applying it. Returns the candidate, and its check."""

    async def smoke(self) -> Check:
        """Test the candidate."""

    async def clean_up(self) -> None:
        """Remove what `load` and `smoke` left behind."""

    async def apply(self) -> bool | AwaitingDecision:
        """Apply the candidate. False if the target has moved since the snapshot."""

    async def deploy(self) -> Check:
        """Put the target's present state into service, after `apply` and after `undo`."""

    async def sample(self) -> Check | NotYet:
        """Check the target's health once."""

    async def undo(self) -> Finding | AwaitingDecision | None:
        """Undo the applied change. Returns what prevented that, if anything did."""

    async def report(self, tx: Transaction) -> None:
        """Act on the stage that the change has just reached, and tell the user."""


HandlerFactory = Callable[[AppContext, Change], ChangeHandler]


class Gates(Notice, tag="Gates"):
    """A change's status message, which is edited in place."""

    reason: str
    stage: Stage
    checks: tuple[Check, ...] = ()
    passed_samples: int = 0


class Cooling(Notice, tag="Cooling"):
    """The breaker is delaying automatic changes."""

    why: Literal["cooling", "paused", "deferred"]
    target: str
    until: float
    pings = True
