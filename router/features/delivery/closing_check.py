"""The closing check, which needs no model: the documents are there, and all is committed."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from relay.host import Host
from relay.repo import BranchStatus
from router.api import Lane
from router.features.delivery.store import Scope
from router.features.gates.changes import Finding

LIVING = ("REQUIREMENTS.md", "DESIGN.md")
# "version" within a field's first words, or "v1.2" in the title. The group is the number.
_VERSION = re.compile(
    r"(?:(?:^|[|·])[^\w\n]{0,9}_*(?:\w+ ){0,2}(?:version|\w{0,6}版本号?)[\W_]{0,9}v?|^# .*\bv)"
    r"(\d(?:[.-]?[a-z\d])*)",
    re.I | re.M,
)
_FOR_CLAUDE = {
    "off_branch": "The worktree has left its branch. Bring the work back to {}.",
    "uncommitted": "These are not committed:\n{}",
    "leaked": "These are private. Rewrite this branch's commits so that none holds them:\n{}",
    "no_document": "{} is missing or empty.",
    "unchanged": "{} has not been brought up to date.",
    "same_version": "{} needs a line such as `Version: 1.1` at its top, with a raised number.",
}


async def check(
    host: Host, lane: Lane, scope: Scope, standing: BranchStatus
) -> tuple[Finding, ...]:
    where, findings = lane.workspace, []
    if not standing.on_branch:
        findings.append(Finding("off_branch", where.branch))
    if standing.uncommitted:
        findings.append(Finding("uncommitted", "\n".join(standing.uncommitted[:20])))
    if standing.leaked:
        findings.append(Finding("leaked", "\n".join(standing.leaked[:20])))
    if scope.tier == "T1":
        return tuple(findings)
    for path in (f"features/{lane.name}/REQ.md", f"features/{lane.name}/DF.md", *LIVING):
        new = await host.history.read(where.project, standing.head, path)
        old = await host.history.read(where.project, scope.origin or standing.fork, path)
        if not new.strip("\ufeff \t\r\n"):
            findings.append(Finding("no_document", path))
        elif path in LIVING and new == old:
            findings.append(Finding("unchanged", path))
        elif path in LIVING and _versions(new) <= _versions(old):
            findings.append(Finding("same_version", path))
    return tuple(findings)


def for_claude(findings: Sequence[Finding]) -> str:
    lines = (f"- {_FOR_CLAUDE[finding.why].format(finding.detail)}" for finding in findings)
    return "\n".join(["The closing check failed. Mend this, commit, and call `deliver`.", *lines])


def _versions(document: str) -> set[str]:
    """All of them, because the first may be another thing's, such as "Python version: 3.11"."""
    return set(_VERSION.findall(unicodedata.normalize("NFKC", document).lower()))
