"""A proposal's new rule or request for Claude, and the gauge that a change is judged by."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from relay.host import HostError
from router.api import NEVER, AppContext, Binding, Incoming, OpenThread, Transaction
from router.features.gates.changes import Check, Finding
from router.features.observe import anomalies, rollup
from router.features.observe.notices import ProposalRequested
from router.features.proposals import api as proposals
from router.features.proposals.store import Proposal


async def measure_target(app: AppContext, proposal: Proposal) -> float | None:
    # An entry's removal cannot fill memory, and a request changes nothing until it is merged.
    if proposal.remedy not in ("setting", "rule"):
        return None
    return anomalies.severity(await rollup.take_snapshot(app), proposal.point, proposal.target)


class Rulebook(Protocol):
    """A rule is known by the name of the proposal that made it."""

    def clashes(self, text: str, match: str) -> bool: ...

    def monitor(self, tx: Transaction, name: str, text: str, match: str) -> None:
        """Add it, unless it is there."""

    def remove(self, tx: Transaction, name: str) -> None: ...


class _AdditiveAction:
    async def snapshot(self, app: AppContext, proposal: Proposal) -> str:
        return ""

    async def smoke(self, app: AppContext, proposal: Proposal) -> Check:
        return Check("unverified")


@dataclass(frozen=True)
class NewRule(_AdditiveAction):
    rules: Rulebook

    async def load(self, app: AppContext, proposal: Proposal) -> Check:
        async with app.store.transaction():
            is_there = self.rules.clashes(proposal.change["text"], proposal.change["match"])
        return Check("failed", Finding("outdated")) if is_there else Check("passed")

    async def apply(self, app: AppContext, proposal: Proposal) -> None:
        change = proposal.change
        async with app.store.transaction() as tx:
            self.rules.monitor(tx, proposal.name, change["text"], change["match"])

    async def undo(self, app: AppContext, proposal: Proposal, snapshot: str) -> None:
        async with app.store.transaction() as tx:
            self.rules.remove(tx, proposal.name)


class NewIteration(_AdditiveAction):
    """`text` is posted in the channel of `project`, and goes on as a request in a thread on it."""

    async def load(self, app: AppContext, proposal: Proposal) -> Check:
        async with app.store.transaction() as tx:
            is_bound = await _binding(tx, proposal)
        return Check("passed") if is_bound else Check("failed", Finding("outdated"))

    async def apply(self, app: AppContext, proposal: Proposal) -> None:
        edit_key, text = f"commission:{proposal.id}", proposal.change["text"]

        async def is_opened() -> bool:
            async with app.store.transaction() as tx:
                if (posted := await tx.outbox.by_edit_key(edit_key)) is None:
                    raise HostError("The project's channel did not take the request.")
                if posted.delivered and posted.message_id and not await tx.mark(edit_key):
                    user = await proposals.approver(tx, proposal)
                    message = Incoming(
                        posted.message_id, posted.place, posted.place, user, text, tx.now
                    )
                    title = f"{proposal.name} {proposal.change['title']}"
                    await tx.outbox.add(posted.place, OpenThread(message, title))
                    await tx.raise_mark(edit_key, 1)
                return posted.delivered

        async with app.store.transaction() as tx:
            if (binding := await _binding(tx, proposal)) and not await tx.outbox.by_edit_key(
                edit_key
            ):
                await tx.outbox.add(
                    binding.id, ProposalRequested(proposal.name, text), edit_key=edit_key
                )
        await app.store.changed.until(is_opened, NEVER)

    async def undo(self, app: AppContext, proposal: Proposal, snapshot: str) -> None:
        """Its work is on a branch, and has gates and a rollback of its own."""


async def _binding(tx: Transaction, proposal: Proposal) -> Binding | None:
    return next(
        (b for b in await tx.bindings.all() if b.project == proposal.change["project"]), None
    )
