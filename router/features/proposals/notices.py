"""What the user is told about proposals."""

from __future__ import annotations

from typing import Literal

from router.api import Action, Notice
from router.features.gates.changes import Finding
from router.features.proposals.proposal import Proposal


class Proposed(Notice, tag="Proposed"):
    proposal: Proposal

    @property
    def actions(self) -> tuple[Action, ...]:
        proposal = self.proposal
        if proposal.state != "open":
            return ()
        picks = [Action("pick_option", proposal.id, n) for n, _ in enumerate(proposal.options, 1)]
        return (*(picks or [Action("approve", proposal.id)]), Action("reject", proposal.id))


class ProposalList(Notice, tag="ProposalList"):
    proposals: tuple[Proposal, ...]


class ProposalEnded(Notice, tag="ProposalEnded"):
    why: Literal["applied", "unproven", "failed", "undone", "stuck"]
    name: str
    findings: tuple[Finding, ...]
    pings = True


class ProposalNote(Notice, tag="ProposalNote"):
    why: Literal["none", "unknown", "not_open", "rejected", "lapsed", "pick", "no_options"]
