"""`!proposals` and the Approve and Reject buttons. Nothing is applied without approval."""

from __future__ import annotations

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
    stored,
)
from router.features.gates import api as gates
from router.features.gates.changes import IN_FORCE, Change
from router.features.proposals.api import KIND, LISTED
from router.features.proposals.notices import ProposalList, ProposalNote
from router.features.proposals.store import Proposals

TARGET = "(proposals)"  # one target for all, so that the gates take them one at a time
_SUBCOMMANDS = Subcommands(
    alone=("",), with_number=("approve", "reject", ""), number_prefix="#?p?", number_first=True
)


async def _decide(tx: Transaction, press: Press) -> Notice | None:
    proposal = await Proposals(tx).find(press.action.ref)
    if proposal is None or proposal.state != "open":
        return ProposalNote("not_open" if proposal else "unknown")
    if press.action.verb == "reject":
        await Proposals(tx).set_state(proposal, "rejected")
        return ProposalNote("rejected")
    await Proposals(tx).set_state(proposal, "applying")
    # It is the router's own idea, so it counts as automatic and the breaker can delay it.
    change = Change(
        KIND, TARGET, proposal.name, None, press.place, press.user, True, stored.dump(proposal)
    )
    await gates.submit(tx, change)
    return None


async def _on_button(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        return await _decide(tx, press)


async def _on_command(ctx: MessageContext) -> None:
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
            await Proposals(tx).post(proposal, message.place)
        else:
            notice = ProposalNote("unknown")
        if notice:
            await tx.outbox.add(message.place, notice)


async def _after_restore(_app: AppContext, tx: Transaction) -> list[int]:
    """Reopen each proposal whose change was not applied. The gates have ended them all by now."""
    for proposal in await Proposals(tx).being_applied():
        if change := await gates.latest(tx, KIND, proposal.name):
            await Proposals(tx).set_state(
                proposal, "applied" if change.stage in IN_FORCE else "open"
            )
    return []


PROPOSALS = Feature(
    after_restore=_after_restore,
    waiting=lambda tx: Proposals(tx).waiting_items(),
    commands=[Command("proposals", ("!proposals",), _on_command, "text", "nothing")],
    buttons={"approve": _on_button, "reject": _on_button},
)
