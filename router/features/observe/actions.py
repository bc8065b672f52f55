"""Proposal actions that add a rule or send Claude a request."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from relay.host import HostError
from router.api import NEVER, AppContext, Binding, Incoming, OpenThread, Transaction
from router.features.gates.changes import Check
from router.features.observe.notices import ProposalRequested
from router.features.proposals import api as proposals
from router.features.proposals.proposal import Proposal


class Rulebook(Protocol):
    """What `NewRule` needs from the rules feature. `name` is the proposal that adds the rule."""

    def clashes(self, text: str, match: str) -> bool: ...

    def monitor(self, tx: Transaction, name: str, text: str, match: str) -> None:
        """Add the rule at the level `monitor`, unless this proposal has added it already."""

    def remove(self, tx: Transaction, name: str) -> None: ...


class _AdditiveAction:
    """An action that overwrites nothing, and so needs no snapshot and has no smoke test."""

    async def snapshot(self, app: AppContext, proposal: Proposal) -> str:
        return ""

    async def smoke(self, app: AppContext, proposal: Proposal) -> Check:
        return Check("unverified")


@dataclass(frozen=True)
class NewRule(_AdditiveAction):
    """Adds a rule that only records the tool calls that it matches."""

    rules: Rulebook

    async def applies(self, app: AppContext, tx: Transaction, proposal: Proposal) -> bool:
        return not self.rules.clashes(proposal.change["text"], proposal.change["match"])

    async def apply(self, app: AppContext, proposal: Proposal) -> bool:
        change = proposal.change
        async with app.store.transaction() as tx:
            self.rules.monitor(tx, proposal.name, change["text"], change["match"])
        return True

    async def undo(self, app: AppContext, proposal: Proposal, snapshot: str) -> None:
        async with app.store.transaction() as tx:
            self.rules.remove(tx, proposal.name)


class NewIteration(_AdditiveAction):
    """Posts a request in the project's channel, and opens a thread in which Claude works on it."""

    async def applies(self, app: AppContext, tx: Transaction, proposal: Proposal) -> bool:
        return await _binding(tx, proposal) is not None

    async def apply(self, app: AppContext, proposal: Proposal) -> bool:
        edit_key, text = f"commission:{proposal.id}", proposal.change["text"]

        async def open_thread_once_posted() -> bool:
            async with app.store.transaction() as tx:
                if (posted := await tx.outbox.by_edit_key(edit_key)) is None:
                    raise HostError("The project's channel did not take the request.")
                if posted.delivered and posted.message_id and not await tx.marks.get(edit_key):
                    user = await proposals.approver(tx, proposal)
                    message = Incoming(
                        posted.message_id, posted.place, posted.place, user, text, tx.now
                    )
                    title = f"{proposal.name} {proposal.change['title']}"
                    await tx.outbox.add(posted.place, OpenThread(message, title))
                    await tx.marks.advance(edit_key, 1)
                return posted.delivered

        async with app.store.transaction() as tx:
            binding = await _binding(tx, proposal)
            if binding and not await tx.outbox.by_edit_key(edit_key):
                notice = ProposalRequested(proposal.name, text)
                await tx.outbox.add(binding.id, notice, edit_key=edit_key)
        await app.store.changed.until(open_thread_once_posted, NEVER)
        return True

    async def undo(self, app: AppContext, proposal: Proposal, snapshot: str) -> None:
        """Do nothing: the work is on a branch, which has its own gates and rollback."""


async def _binding(tx: Transaction, proposal: Proposal) -> Binding | None:
    return next(
        (b for b in await tx.bindings.all() if b.project == proposal.change["project"]), None
    )
