"""The layouts of proposals."""

from __future__ import annotations

from dataclasses import replace

from bot.render.catalogue import Catalogue
from bot.render.messages import Control, RenderedMessage, button, controls, filled, lay_out
from router.features.proposals.notices import ProposalEnded, ProposalList, Proposed
from router.features.proposals.proposal import Proposal

OPTIONS_WIDTH = 1400  # characters for all of a proposal's options, so that it is one message


@lay_out.register
def _proposed(notice: Proposed, translate: Catalogue) -> RenderedMessage:
    proposal = notice.proposal
    text = filled(
        notice,
        translate,
        name=proposal.name,
        evidence=evidence(proposal, translate),
        remedy=remedy(proposal, translate),
    )
    hint = "pick.hint" if proposal.options else "proposal.hint"
    footer = translate(
        hint if proposal.state == "open" else "proposal.closed",
        name=proposal.name,
        state=translate(f"proposal.{proposal.state}"),
    )
    buttons = _pick_buttons(notice, translate) if proposal.options else controls(notice, translate)
    return RenderedMessage(text, footer, buttons)


def _pick_buttons(notice: Proposed, translate: Catalogue) -> tuple[Control, ...]:
    effect = _effect_of_pick(notice.proposal)
    return tuple(
        replace(
            button(one, translate),
            label=translate(f"pick.button.{effect if one.index else 'keep'}", number=one.index),
        )
        for one in notice.actions
    )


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


def remedy(proposal: Proposal, translate: Catalogue) -> str:
    """The change that it proposes, or the memory entries of which the user may pick one."""
    if not proposal.options:
        return translate(f"remedy.{proposal.remedy}", **proposal.change)
    width = OPTIONS_WIDTH // len(proposal.options)
    rows = (
        translate(
            "pick.picked" if option == proposal.picked else "pick.row",
            number=number,
            text=option if len(option) <= width else f"{option[:width]}…",
        )
        for number, option in enumerate(proposal.options, 1)
    )
    return translate(f"pick.{_effect_of_pick(proposal)}", rows="\n".join(rows), **proposal.change)


def _effect_of_pick(proposal: Proposal) -> str:
    return "move" if proposal.change["project"] else "remove"
