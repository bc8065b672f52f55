"""`!proposals` and a proposal's buttons. Nothing is applied without approval."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import partial

from relay.host import HostError
from router.api import (
    HOUR,
    Action,
    AppContext,
    Command,
    Feature,
    MessageContext,
    Misused,
    Notice,
    Periodic,
    Press,
    Subcommands,
    Transaction,
    grammar,
    stored,
)
from router.features.gates import api as gates
from router.features.gates.changes import IN_FORCE, Change
from router.features.proposals.api import KIND, LISTED, lapse
from router.features.proposals.handler import ActionRegistry
from router.features.proposals.notices import ProposalList, ProposalNote
from router.features.proposals.proposal import Proposal
from router.features.proposals.store import Proposals

_PICK = re.compile(r"#?p?(\d{1,9})\s*(?:pick|选择?)\s*(\d{1,3})")
_SUBCOMMANDS = Subcommands(
    alone=("",), with_number=("approve", "reject", ""), number_prefix="#?p?", number_first=True
)


def feature(registry: ActionRegistry) -> Feature:
    on_command, on_button = partial(_on_command, registry), partial(_on_button, registry)
    return Feature(
        after_restore=_after_restore,
        waiting=lambda tx: Proposals(tx).waiting_items(),
        commands=[Command("proposals", ("!proposals",), on_command, "text", "nothing")],
        buttons=dict.fromkeys(("approve", "pick_option", "reject"), on_button),
        periodic=[
            Periodic("proposals.lapse", lambda _, last: last + HOUR, partial(_lapse_all, registry))
        ],
    )


async def _lapse_all(registry: ActionRegistry, app: AppContext) -> None:
    async with app.store.transaction() as tx:
        for proposal in await Proposals(tx).all_open():
            await _lapse_if_outdated(registry, app, tx, proposal)


async def _lapse_if_outdated(
    registry: ActionRegistry, app: AppContext, tx: Transaction, proposal: Proposal
) -> bool:
    with suppress(HostError):  # its feature is off; if it is approved, the gates say so
        if not await registry.action_for(proposal).applies(app, tx, proposal):
            await lapse(tx, proposal.id)
            return True
    return False


async def _decide(
    registry: ActionRegistry, app: AppContext, tx: Transaction, press: Press
) -> Notice | None:
    proposal = await Proposals(tx).find(press.action.ref)
    if proposal is None:
        return ProposalNote("unknown")
    if proposal.state != "open":
        return ProposalNote("lapsed" if proposal.state == "lapsed" else "not_open")
    if press.action.verb == "reject":
        await Proposals(tx).set_state(proposal, "rejected")
        return ProposalNote("rejected")
    if await _lapse_if_outdated(registry, app, tx, proposal):
        return ProposalNote("lapsed")
    if proposal.options:
        if not 1 <= press.action.index <= len(proposal.options):
            return ProposalNote("pick")
        picked = proposal.options[press.action.index - 1]
        proposal = await Proposals(tx).update(proposal, picked=picked)
    elif press.action.verb != "approve":
        return ProposalNote("no_options")
    await _submit(tx, proposal, press)
    return None


async def _submit(tx: Transaction, proposal: Proposal, press: Press) -> None:
    await Proposals(tx).set_state(proposal, "applying")
    # It waits only for an earlier change of the same setting, or else of the same kind.
    target = f"({proposal.change.get('key', proposal.remedy)})"
    # It is the router's own idea, so it counts as automatic and the breaker can delay it.
    change = Change(
        KIND, target, proposal.name, None, press.place, press.user, True, stored.dump(proposal)
    )
    await gates.submit(tx, change)


async def _on_button(registry: ActionRegistry, app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        return await _decide(registry, app, tx, press)


async def _on_command(registry: ActionRegistry, ctx: MessageContext) -> None:
    subcommand, message = _SUBCOMMANDS.parse(ctx.argument), ctx.message

    async def decide(tx: Transaction, action: Action) -> Notice | None:
        return await _decide(registry, ctx.app, tx, Press(action, message.place, message.user))

    async with ctx.mark_handled() as tx:
        notice: Notice | None = None
        if pick := _PICK.fullmatch(grammar.fold(ctx.argument).strip()):
            notice = await decide(tx, Action("pick_option", int(pick[1]), int(pick[2])))
        elif subcommand is None:
            notice = Misused("proposals")
        elif not subcommand.operand:
            recent = tuple(await Proposals(tx).recent(LISTED))
            notice = ProposalList(recent) if recent else ProposalNote("none")
        elif subcommand.verb:
            notice = await decide(tx, Action(subcommand.verb, subcommand.number))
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
