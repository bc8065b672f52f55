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
        verbs = ("approve", "reject") if self.proposal.state == "open" else ()
        return tuple(Action(verb, self.proposal.id) for verb in verbs)


class ProposalList(Notice, tag="ProposalList"):
    proposals: tuple[Proposal, ...]


class ProposalEnded(Notice, tag="ProposalEnded"):
    why: Literal["applied", "failed", "undone", "stuck"]
    name: str
    findings: tuple[Finding, ...]
    pings = True


class ProposalNote(Notice, tag="ProposalNote"):
    why: Literal["none", "unknown", "not_open", "rejected"]
