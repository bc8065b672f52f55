"""The layouts of proposals."""

from __future__ import annotations

from dataclasses import replace

from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, button, controls, filled, lay_out
from router.features.proposals.notices import ProposalEnded, ProposalList, Proposed
from router.features.proposals.proposal import Proposal

OPTIONS_WIDTH = 1400  # characters for all of a proposal's options, so that it is one message


@lay_out.register
def _proposed(notice: Proposed, translate: Catalogue) -> RenderedMessage:
    proposal = notice.proposal
    if proposal.options:
        return _choice(notice, translate)
    remedy = translate(f"remedy.{proposal.remedy}", **proposal.change)
    text = filled(
        notice, translate, name=proposal.name, evidence=evidence(proposal, translate), remedy=remedy
    )
    key = "proposal.hint" if proposal.state == "open" else "proposal.closed"
    return RenderedMessage(
        text,
        translate(key, name=proposal.name, state=translate(f"proposal.{proposal.state}")),
        controls(notice, translate),
    )


def _choice(notice: Proposed, translate: Catalogue) -> RenderedMessage:
    """A proposal whose options are memory entries, of which the user may pick one."""
    proposal = notice.proposal
    how = "move" if proposal.change["project"] else "remove"
    width = OPTIONS_WIDTH // len(proposal.options)
    rows = (
        translate(
            "pick.picked" if option == proposal.picked else "pick.row",
            number=number,
            text=option if len(option) <= width else f"{option[:width]}…",
        )
        for number, option in enumerate(proposal.options, 1)
    )
    remedy = translate(f"pick.{how}", rows="\n".join(rows), **proposal.change)
    text = filled(
        notice, translate, name=proposal.name, evidence=evidence(proposal, translate), remedy=remedy
    )
    buttons = tuple(
        replace(
            button(action, translate),
            label=translate(f"pick.button.{how if action.index else 'keep'}", number=action.index),
        )
        for action in notice.actions
    )
    key = "pick.hint" if proposal.state == "open" else "proposal.closed"
    state = translate(f"proposal.{proposal.state}")
    return RenderedMessage(text, translate(key, name=proposal.name, state=state), buttons)


@lay_out.register
def _list(notice: ProposalList, translate: Catalogue) -> RenderedMessage:
    rows = (
        translate(
            "proposal.row",
            name=proposal.name,
            state=translate(f"proposal.{proposal.state}"),
            evidence=evidence(proposal, translate),
        )
        for proposal in notice.proposals
    )
    return RenderedMessage(filled(notice, translate, rows="\n".join(rows)))


@lay_out.register
def _ended(notice: ProposalEnded, translate: Catalogue) -> RenderedMessage:
    findings = (translate(f"finding.{found.why}", detail=found.detail) for found in notice.findings)
    return RenderedMessage(filled(notice, translate, findings="\n".join(findings)))


def evidence(proposal: Proposal, translate: Catalogue) -> str:
    return translate(proposal.evidence.key, **proposal.evidence.fields)
