"""The table of proposals."""

from __future__ import annotations

from router.api import Table, Transaction, WaitingItem, events
from router.features.proposals.notices import Proposed
from router.features.proposals.proposal import Proposal, ProposalState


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

    async def ended_since(self, point: str, target: str, when: float) -> list[Proposal]:
        return await self._all(
            "WHERE point = ? AND target = ? AND since > ? AND state NOT IN ('open', 'applying')",
            point,
            target,
            when,
        )

    async def all_open(self) -> list[Proposal]:
        return await self._all("WHERE state = 'open' ORDER BY id")

    async def open_for(self, remedy: str) -> list[Proposal]:
        return await self._all("WHERE state = 'open' AND remedy = ? ORDER BY id", remedy)

    async def waiting_items(self) -> list[WaitingItem]:
        """The open proposals, each with the place where it was posted."""
        items = []
        for proposal in await self.all_open():
            card = await self._tx.outbox.by_edit_key(f"proposal:{proposal.id}")
            place = card.place if card else None
            items.append(WaitingItem("proposal", None, proposal.since, proposal.name, place))
        return items

    async def being_applied(self) -> list[Proposal]:
        return await self._all("WHERE state = 'applying'")

    async def recent(self, limit: int) -> list[Proposal]:
        """The open ones first."""
        order = "state NOT IN ('open', 'applying'), id DESC"
        return await self._all(f"ORDER BY {order} LIMIT ?", limit)
