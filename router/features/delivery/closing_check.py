"""The closing check, which needs no model: the documents are there, and all is committed."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from relay.host import Host
from relay.repo import BranchStatus, GitRepo
from router.api import Lane
from router.features.delivery.store import Scope
from router.features.gates.changes import Finding

LIVING_DOCUMENTS = ("REQUIREMENTS.md", "DESIGN.md")
# "version" within a field's first words, or "v1.2" in the title. The group is the number.
_VERSION = re.compile(
    r"(?:(?:^|[|·])[^\w\n]{0,9}_*(?:\w+ ){0,2}(?:version|\w{0,6}版本号?)[\W_]{0,9}v?|^# .*\bv)"
    r"(\d(?:[.-]?[a-z\d])*)",
    re.I | re.M,
)
_INSTRUCTIONS = {
    "off_branch": "The worktree has left its branch. Bring the work back to {}.",
    "uncommitted": "These are not committed:\n{}",
    "leaked": "These are private. Rewrite this branch's commits so that none holds them:\n{}",
    "no_document": "{} is missing or empty.",
    "unchanged": "{} has not been brought up to date.",
    "same_version": "{} needs a line such as `Version: 1.1` at its top, with a raised number.",
}


async def check(
    host: Host, lane: Lane, scope: Scope, status: BranchStatus, specs: Sequence[str] = ()
) -> tuple[Finding, ...]:
    """What is wrong with the branch, if anything. The documents are checked from tier T2.

    `specs` are the documents of spec-kit, which replace the usual ones.
    """
    workspace, findings = lane.workspace, []
    if not status.on_branch:
        findings.append(Finding("off_branch", workspace.branch))
    if status.uncommitted:
        findings.append(Finding("uncommitted", "\n".join(status.uncommitted[:20])))
    if status.leaked:
        findings.append(Finding("leaked", "\n".join(status.leaked[:20])))
    if scope.tier == "T1":
        return tuple(findings)
    usual = (f"features/{lane.name}/REQ.md", f"features/{lane.name}/DF.md", *LIVING_DOCUMENTS)
    for path in specs or usual:
        new = await host.repo.read(workspace.project, status.head, path)
        if not new.strip("\ufeff \t\r\n"):
            findings.append(Finding("no_document", path))
        elif path in LIVING_DOCUMENTS:
            span = (scope.origin or status.fork, status.head)
            findings += await _check_version(host.repo, workspace.project, span, path, new)
    return tuple(findings)


async def _check_version(
    repo: GitRepo, project: str, span: tuple[str, str], path: str, new: str
) -> list[Finding]:
    """The number must be new to the base, or else be one that the branch's own commits chose.

    Another iteration may have raised it to the same number, and been merged in since.
    """
    old = await repo.read(project, span[0], path)
    if _versions(new) - _versions(old):
        return []
    chosen: set[str] = set()
    before: set[str] = set()
    for commit in await repo.edits(project, *span, path):
        before = _versions(await repo.read(project, f"{commit}^", path))
        chosen |= _versions(await repo.read(project, commit, path)) - before
    if (chosen - before) & _versions(new):  # `before` is now what the first of them found
        return []
    return [Finding("unchanged" if new == old else "same_version", path)]


def instructions(findings: Sequence[Finding]) -> str:
    """The text that tells Claude what to fix."""
    lines = (f"- {_INSTRUCTIONS[finding.why].format(finding.detail)}" for finding in findings)
    return "\n".join(["The closing check failed. Fix this, commit, and call `deliver`.", *lines])


def _versions(document: str) -> set[str]:
    """Every version number in it, since the first may be unrelated: "Python version: 3.11"."""
    return set(_VERSION.findall(unicodedata.normalize("NFKC", document).lower()))
