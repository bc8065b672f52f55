"""What other features may do with proposals."""

from __future__ import annotations

from dataclasses import replace

from router.api import DAY, Transaction, events
from router.features.gates import api as gates
from router.features.proposals.proposal import Proposal
from router.features.proposals.store import Proposals

KIND = "proposal"  # of an approved proposal's change
QUIET_FOR = 30 * DAY  # after a proposal has ended, before the same one is made again
LISTED = 15


async def propose(tx: Transaction, proposal: Proposal, place: int | None) -> None:
    """Open a proposal and post it in `place`, unless the same one is open or has lately ended."""
    last = await Proposals(tx).latest(proposal.point, proposal.target)
    if last and (last.state in ("open", "applying") or tx.now - last.since < QUIET_FOR):
        return
    proposal = await Proposals(tx).put(replace(proposal, since=tx.now))
    await tx.events.add(events.ProposalMoved(proposal.name, "open"))
    if place:
        await Proposals(tx).post(proposal, place)


async def recent(tx: Transaction, limit: int = LISTED) -> list[Proposal]:
    """The latest proposals, with the open ones first."""
    return await Proposals(tx).recent(limit)


async def open_for(tx: Transaction, remedy: str) -> list[Proposal]:
    """The proposals of one kind that wait for the user's decision."""
    return await Proposals(tx).open_for(remedy)


async def lapse(tx: Transaction, proposal_id: int) -> None:
    """Close a proposal that no longer applies, and stop its change if that is in the gates."""
    proposal = await Proposals(tx).get(proposal_id)
    await Proposals(tx).set_state(proposal, "lapsed")
    if change := await gates.latest(tx, KIND, proposal.name):
        await gates.stop(tx, change)


async def approver(tx: Transaction, proposal: Proposal) -> int:
    """The user who approved a proposal that is being applied."""
    change = await gates.latest(tx, KIND, proposal.name)
    assert change
    return change.user
