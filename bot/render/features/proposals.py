"""The layouts of proposals."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, controls, filled, lay_out
from router.features.proposals.notices import ProposalEnded, ProposalList, Proposed
from router.features.proposals.proposal import Proposal


@lay_out.register
def _proposed(notice: Proposed, translate: Catalogue) -> RenderedMessage:
    proposal = notice.proposal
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
