"""Opens proposals, and takes the user's word on them. Nothing is applied without it."""

from __future__ import annotations

from dataclasses import replace

from router.api import (
    Action,
    AppContext,
    Command,
    Feature,
    MessageContext,
    Misused,
    Notice,
    Press,
    Subcommands,
    Transaction,
    events,
    stored,
)
from router.features.gates import pipeline
from router.features.gates.changes import IN_FORCE, Change
from router.features.proposals.handler import set_state
from router.features.proposals.store import (
    Proposal,
    ProposalList,
    ProposalNote,
    Proposals,
    Proposed,
)

TARGET = "(proposals)"  # for the gates, which so take them one at a time
QUIET_FOR = 30 * 86400  # after one has ended, before its like is proposed again
LISTED = 15
_SUBCOMMANDS = Subcommands(
    alone=("",), with_number=("approve", "reject", ""), number_prefix="#?p?", number_first=True
)


async def propose(tx: Transaction, proposal: Proposal, place: int | None) -> None:
    last = await Proposals(tx).latest(proposal.point, proposal.target)
    if last and (last.state in ("open", "applying") or tx.now - last.since < QUIET_FOR):
        return
    proposal = await Proposals(tx).put(replace(proposal, since=tx.now))
    await tx.events.add(events.ProposalMoved(proposal.name, "open"))
    if place:
        await _show(tx, proposal, place)


async def _show(tx: Transaction, proposal: Proposal, place: int) -> None:
    await tx.outbox.add(place, Proposed(proposal), edit_key=f"proposal:{proposal.id}")


async def _decide(tx: Transaction, press: Press) -> Notice | None:
    proposal = await Proposals(tx).find(press.action.ref)
    if proposal is None or proposal.state != "open":
        return ProposalNote("not_open" if proposal else "unknown")
    if press.action.verb == "reject":
        await set_state(tx, proposal, "rejected")
        return ProposalNote("rejected")
    await set_state(tx, proposal, "applying")
    # It is the router's own idea, so the breaker holds it as it does any automatic change.
    where = (None, press.place, press.user)
    await pipeline.submit(
        tx, Change("proposal", TARGET, proposal.name, *where, True, stored.dump(proposal))
    )
    return None


async def _pressed(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        return await _decide(tx, press)


async def _typed(ctx: MessageContext) -> None:
    subcommand, message = _SUBCOMMANDS.parse(ctx.argument), ctx.message
    async with ctx.mark_handled() as tx:
        notice: Notice | None = None
        if subcommand is None:
            notice = Misused("proposals")
        elif not subcommand.operand:
            recent = tuple(await Proposals(tx).recent(LISTED))
            notice = ProposalList(recent) if recent else ProposalNote("none")
        elif subcommand.verb:
            action = Action(subcommand.verb, subcommand.number)
            notice = await _decide(tx, Press(action, message.place, message.user))
        elif proposal := await Proposals(tx).find(subcommand.number):
            await _show(tx, proposal, message.place)
        else:
            notice = ProposalNote("unknown")
        if notice:
            await tx.outbox.add(message.place, notice)


async def _after_restore(_app: AppContext, tx: Transaction) -> list[int]:
    """The gates have ended their changes by now. One that is not in force is open again."""
    for proposal, stage in await Proposals(tx).stages():
        await set_state(tx, proposal, "applied" if stage in IN_FORCE else "open")
    return []


PROPOSALS = Feature(
    after_restore=_after_restore,
    commands=[Command("proposals", ("!proposals",), _typed, "text", "nothing")],
    buttons={"approve": _pressed, "reject": _pressed},
)
