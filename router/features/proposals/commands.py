"""Opens proposals, and takes the user's word on them. Nothing is applied without it."""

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
from router.features.proposals.store import (
    ProposalList,
    ProposalNote,
    Proposals,
)

TARGET = "(proposals)"  # for the gates, which so take them one at a time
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
    # It is the router's own idea, so the breaker holds it as it does any automatic change.
    where = (None, press.place, press.user)
    await gates.submit(tx, Change(KIND, TARGET, proposal.name, *where, True, stored.dump(proposal)))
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
            await Proposals(tx).post(proposal, message.place)
        else:
            notice = ProposalNote("unknown")
        if notice:
            await tx.outbox.add(message.place, notice)


async def _after_restore(_app: AppContext, tx: Transaction) -> list[int]:
    """The gates have ended their changes by now. One that is not in force is open again."""
    for proposal in await Proposals(tx).being_applied():
        if change := await gates.latest(tx, KIND, proposal.name):
            await Proposals(tx).set_state(
                proposal, "applied" if change.stage in IN_FORCE else "open"
            )
    return []


PROPOSALS = Feature(
    after_restore=_after_restore,
    commands=[Command("proposals", ("!proposals",), _typed, "text", "nothing")],
    buttons={"approve": _pressed, "reject": _pressed},
)
