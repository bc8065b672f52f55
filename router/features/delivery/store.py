"""Delivery's tables: each iteration's progress towards a merge, its reviews and posted files."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict

from relay.stored_names import stored_as
from relay.workspace import Workspace
from router.api import IllegalMoveError, Table, Transaction, Turns
from router.features.delivery.lifecycle import MOVES, DeliveryState

Tier = Literal["T1", "T2", "T3"]
PendingAction = Literal["", "review", "finish"]


class Fault(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    where: str
    problem: str


class Verdict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    verdict: Literal["pass", "reject"]
    summary: str
    faults: tuple[Fault, ...]
    tier: Tier
    documents: str
    questions: str


@dataclass(frozen=True)
class Review:
    id: str  # the lane and the commit
    reviewer: str
    verdict: Verdict
    text: str  # as the reviewer wrote it
    sent_back: bool = False

    @property
    def passed(self) -> bool:
        return self.verdict.verdict == "pass"


@dataclass(frozen=True)
class Scope:
    """The work that is not yet in the base."""

    tier: Tier = "T1"  # the highest that was delivered
    summary: str = ""
    origin: str = ""  # its first commit's parent, if a reverted merge hides that from git
    first_event: int = 0  # the reviewer sees the requests after this event


@dataclass(frozen=True)
class Merge:
    """The data of a change whose kind is "merge"."""

    workspace: Workspace
    head: str
    scope: Scope
    last_task: int
    protected_confirmed: bool
    syntax_confirmed: bool = False
    by_pull_request: bool = False
    can_push: bool = False  # it lands locally, on a base that has a remote


@dataclass(frozen=True)
class Blocker:
    """A problem that stopped a review or a merge, and what the user can do about it."""

    waiver: str = ""  # "CHECK:COMMIT" that `!confirm` would waive, if it can be waived
    text: str = ""  # what `!mend` would send to Claude, if Claude can fix it
    note: str = ""  # the router's instructions that go with that text
    # What to do once Claude has fixed it.
    pending_action: Annotated[PendingAction, stored_as("wish")] = "finish"


@dataclass(frozen=True)
class Delivery:
    id: int  # the lane
    # What to do as soon as the lane has no unfinished task.
    pending_action: Annotated[PendingAction, stored_as("wish")] = ""
    serial: int = 0  # rises with each request and each offer of buttons, to detect an old button
    # The serial when the action was requested or cancelled, to detect an outdated attempt.
    action_serial: Annotated[int, stored_as("made")] = 0
    last_task: int = 0  # the lane's latest task when the action was requested
    waited: bool = False  # whether that task was unfinished then
    place: int = 0
    user: int = 0
    asked: bool = False  # whether the user requested the action, and not Claude or the router
    rounds: int = 0  # times that the work has gone back to Claude since the user last asked
    scope: Scope = field(default_factory=Scope)
    waived: tuple[str, ...] = ()  # the latest waivers that the user confirmed
    blocker: Annotated[Blocker | None, stored_as("obstacle")] = None

    @property
    def state(self) -> DeliveryState:
        match self.pending_action:
            case "review":
                return DeliveryState.REVIEW_WAITING if self.blocker else DeliveryState.REVIEWING
            case "finish":
                return DeliveryState.FINISH_WAITING if self.blocker else DeliveryState.FINISHING
            case "":
                return DeliveryState.BLOCKED if self.blocker else DeliveryState.IDLE


class Deliveries(Table[Delivery]):
    name, record = "deliveries", Delivery
    _tx: Transaction  # it uses the core's tables too

    async def of(self, lane: int) -> Delivery:
        """The lane's delivery, which is created if there is none."""
        return await self.find(lane) or await self.put(Delivery(lane))

    async def move(
        self, lane: int, pending_action: PendingAction, blocker: Blocker | None, **fields: object
    ) -> Delivery:
        """The only way that a delivery's state changes."""
        before = await self.of(lane)
        state = replace(before, pending_action=pending_action, blocker=blocker).state
        if state not in MOVES[before.state]:
            raise IllegalMoveError(f"delivery {lane}: {before.state} -> {state}")
        return await self.update(before, pending_action=pending_action, blocker=blocker, **fields)

    async def at_rest(self, lanes: list[int]) -> list[Delivery]:
        """The deliveries of these lanes with no pending action, unless merged without a problem."""
        unmerged = "NOT (SELECT merged FROM lanes WHERE lanes.id = deliveries.id)"
        among = "id IN (SELECT value FROM json_each(?)) AND wish = ''"
        return await self._all(f"WHERE {among} AND (obstacle IS NOT NULL OR {unmerged})", lanes)

    async def due(self) -> list[int]:
        """The lanes that have a pending action, and no unfinished task, undo or redo."""
        # Reverted work may also be on its way back to the branch.
        rejoining = "SELECT 1 FROM pulls WHERE lane = deliveries.id AND needs_rejoin"
        sql = f"SELECT id FROM deliveries WHERE wish != '' AND NOT EXISTS ({rejoining})"
        pending = await self._tx.execute(sql)
        idle = [lane for (lane,) in pending if not await self._tx.tasks.count(lane)]
        return [lane for lane in idle if not await Turns(self._tx).is_restoring(lane)]


class Reviews(Table[Review]):
    name, record = "reviews", Review


async def is_posted(tx: Transaction, lane: int, path: str, digest: str) -> bool:
    sql = "SELECT 1 FROM deliverables WHERE (lane, path, digest) = (?, ?, ?)"
    return bool(await tx.execute(sql, lane, path, digest))


async def mark_posted(tx: Transaction, lane: int, path: str, digest: str) -> None:
    await tx.execute("INSERT OR IGNORE INTO deliverables VALUES (?, ?, ?)", lane, path, digest)
