"""A proposal, its table and its notices."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from router.api import Action, Notice, Table, Transaction, events
from router.features.gates.changes import Finding

ProposalState = Literal["open", "applying", "applied", "rejected", "failed", "undone", "lapsed"]


@dataclass(frozen=True)
class CatalogueText:
    """A text to be shown in the user's language: its catalogue key, and its fields."""

    key: str
    fields: dict[str, str | float] = field(default_factory=dict)


@dataclass(frozen=True)
class Proposal:
    point: str  # the observation point that found the problem
    target: str  # what the problem concerns; each point and target has one open proposal at most
    evidence: CatalogueText
    remedy: str  # the kind of change, and its key under `remedy` in the catalogue
    change: dict[str, str]  # the remedy's parameters
    state: ProposalState = "open"
    since: float = 0
    baseline: float | None = None  # its metric, just before it was applied
    id: int = 0

    @property
    def name(self) -> str:
        return f"P{self.id:04}"


class Proposals(Table[Proposal]):
    name, record = "proposals", Proposal
    _tx: Transaction  # it uses the core's tables too

    async def post(self, proposal: Proposal, place: int) -> None:
        await self._tx.outbox.add(place, Proposed(proposal), edit_key=f"proposal:{proposal.id}")

    async def set_state(self, proposal: Proposal, state: ProposalState) -> None:
        """Store and log the new state, and update the proposal's message."""
        proposal = await self.update(proposal, state=state, since=self._tx.now)
        await self._tx.outbox.revise(f"proposal:{proposal.id}", Proposed(proposal))
        await self._tx.events.add(events.ProposalMoved(proposal.name, state))

    async def latest(self, point: str, target: str) -> Proposal | None:
        return await self._first("WHERE point = ? AND target = ? ORDER BY id DESC", point, target)

    async def open_for(self, remedy: str) -> list[Proposal]:
        return await self._all("WHERE state = 'open' AND remedy = ? ORDER BY id", remedy)

    async def being_applied(self) -> list[Proposal]:
        return await self._all("WHERE state = 'applying'")

    async def recent(self, limit: int) -> list[Proposal]:
        """The open ones first."""
        order = "state NOT IN ('open', 'applying'), id DESC"
        return await self._all(f"ORDER BY {order} LIMIT ?", limit)


class Proposed(Notice, tag="Proposed"):
    proposal: Proposal

    @property
    def actions(self) -> tuple[Action, ...]:
        verbs = ("approve", "reject") if self.proposal.state == "open" else ()
        return tuple(Action(verb, self.proposal.id) for verb in verbs)


class ProposalList(Notice, tag="ProposalList"):
    proposals: tuple[Proposal, ...]


class ProposalEnded(Notice, tag="ProposalEnded"):
    why: Literal["applied", "failed", "undone", "stuck"]
    name: str
    findings: tuple[Finding, ...]
    pings = True


class ProposalNote(Notice, tag="ProposalNote"):
    why: Literal["none", "unknown", "not_open", "rejected"]
