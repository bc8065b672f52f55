"""What other features may do with proposals."""

from __future__ import annotations

from dataclasses import replace

from router.api import DAY, AppContext, Transaction, events
from router.features.gates import api as gates
from router.features.proposals.proposal import Proposal, ProposalState
from router.features.proposals.store import Proposals

KIND = "proposal"  # of an approved proposal's change
QUIET_FOR = 30 * DAY  # after a proposal has ended, before the same one is made again
LISTED = 15


async def propose(tx: Transaction, proposal: Proposal, place: int | None) -> None:
    """Open a proposal and post it in `place`, unless its problem has one or is settled for now."""
    last = await Proposals(tx).latest(proposal.point, proposal.target)
    if (last and _holds_back_others(last, tx.now)) or await is_ruled_out(tx, proposal):
        return
    proposal = await Proposals(tx).put(replace(proposal, since=tx.now))
    await tx.events.add(events.ProposalMoved(proposal.name, "open"))
    if place:
        await Proposals(tx).post(proposal, place)


def _holds_back_others(last: Proposal, now: float) -> bool:
    if last.state in ("open", "applying"):
        return True
    # After these the problem may remain. Removing one picked entry may not make enough room.
    if last.state in ("undone", "lapsed") or (last.state == "applied" and last.options):
        return False
    return now - last.since < QUIET_FOR


async def is_ruled_out(tx: Transaction, proposal: Proposal) -> bool:
    """Whether the same change was undone or lapsed within `QUIET_FOR`."""
    ended = await Proposals(tx).ended_since(proposal.point, proposal.target, tx.now - QUIET_FOR)
    return any(
        one.state in ("undone", "lapsed")
        and (one.change, one.options) == (proposal.change, proposal.options)
        for one in ended
    )


async def recent(app: AppContext) -> tuple[Proposal, ...]:
    """The latest proposals, with the open ones first."""
    async with app.store.transaction() as tx:
        return tuple(await Proposals(tx).recent(LISTED))


async def open_for(tx: Transaction, remedy: str) -> list[Proposal]:
    """The proposals of one kind that wait for the user's decision."""
    return await Proposals(tx).open_for(remedy)


async def lapse(tx: Transaction, proposal_id: int) -> None:
    """Close a proposal that no longer applies. That is no failure of the gates."""
    await _close(tx, proposal_id, "lapsed")


async def drop(tx: Transaction, proposal_id: int) -> None:
    """Close a proposal whose change the user has taken back."""
    await _close(tx, proposal_id, "dropped")


async def _close(tx: Transaction, proposal_id: int, state: ProposalState) -> None:
    proposal = await Proposals(tx).get(proposal_id)
    await Proposals(tx).set_state(proposal, state)
    if change := await gates.latest(tx, KIND, proposal.name):
        await gates.stop(tx, change)


async def approver(tx: Transaction, proposal: Proposal) -> int:
    """The user who approved a proposal that is being applied."""
    change = await gates.latest(tx, KIND, proposal.name)
    assert change
    return change.user
