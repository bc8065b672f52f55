"""The layouts of proposals."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from bot.render.pages import Page, controls, filled, lay_out
from router.features.proposals.store import Proposal, ProposalEnded, ProposalList, Proposed


@lay_out.register
def _proposed(notice: Proposed, say: Catalogue) -> Page:
    one = notice.proposal
    remedy = say(f"remedy.{one.remedy}", **one.change)
    text = filled(notice, say, name=one.name, evidence=evidence(one, say), remedy=remedy)
    key = "proposal.hint" if one.state == "open" else "proposal.closed"
    return Page(
        text, say(key, name=one.name, state=say(f"proposal.{one.state}")), controls(notice, say)
    )


@lay_out.register
def _list(notice: ProposalList, say: Catalogue) -> Page:
    rows = (
        say(
            "proposal.row",
            name=one.name,
            state=say(f"proposal.{one.state}"),
            evidence=evidence(one, say),
        )
        for one in notice.proposals
    )
    return Page(filled(notice, say, rows="\n".join(rows)))


@lay_out.register
def _ended(notice: ProposalEnded, say: Catalogue) -> Page:
    findings = (say(f"finding.{found.why}", detail=found.detail) for found in notice.findings)
    return Page(filled(notice, say, findings="\n".join(findings)))


def evidence(proposal: Proposal, say: Catalogue) -> str:
    return say(proposal.evidence.key, **proposal.evidence.fields)
