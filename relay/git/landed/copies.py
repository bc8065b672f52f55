"""Finds a branch's commits in the base under other ids, as after a squash or a rebase.

Checksums suggest where they may be, and a merge that changes nothing proves it.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

from relay.git.cli import Git
from relay.git.landed import checksums, trees

REVERTS = "This reverts commit "  # git's own wording, so that manual reverts are found too
# How far the search goes. Work that it misses is merged like any other.
MAX_OWN_COMMITS, MAX_BASE_COMMITS, MAX_PATHS = 100, 500, 200


@dataclass(frozen=True)
class Copy:
    """The branch's work up to its commit `own` is in the base from the commit `landed` on."""

    own: str
    landed: str


async def find(git: Git, root: Path, fork: str, head: str, tip: str) -> Copy | None:
    """The most of the branch's work that has landed, and has not been reverted since."""
    names = ("-z", "--format=", "--name-only", "--no-renames", "--no-show-signature")
    touched = await git.paths(root, "log", *names, f"{tip}..{head}", "--")
    paths = sorted(set(touched))[:MAX_PATHS]
    if not paths:
        return None
    sums = await checksums.of_commits(git, root, f"{fork}..{tip}", paths, MAX_BASE_COMMITS)
    if not sums:
        return None
    commits, totals = list(sums), [0, *accumulate(sums.values())]
    latest = ("--first-parent", f"--max-count={MAX_OWN_COMMITS}", f"{tip}..{head}", "--")
    for own in (await git(root, "rev-list", *latest)).split():
        start = await git.maybe(root, "merge-base", tip, own)
        work = await checksums.of_diff(git, root, start, own, paths) if start else 0
        if not (work and (span := _latest_span(totals, work))):
            continue
        copied = commits[span]
        if (
            not _is_cancelled(totals, span)
            and await trees.has_change(git, root, copied[-1], start, own)
            and not await revert_of(git, root, copied, tip)
            and not await trees.has_change(git, root, tip, own, start)
        ):
            return Copy(own, copied[-1])
    return None


async def revert_of(git: Git, root: Path, commits: list[str], tip: str) -> str:
    """The latest commit that says that it reverts one of these, unless it is reverted itself."""
    search = ("--fixed-strings", *(f"--grep={REVERTS}{commit}" for commit in commits))
    found = await git(root, "rev-list", "-1", "--topo-order", *search, tip, f"^{commits[0]}", "--")
    return found if found and not await revert_of(git, root, [found], tip) else ""


def _latest_span(totals: list[int], work: int) -> slice | None:
    """The last run of commits whose checksums add up to `work`. `totals` are the running sums."""
    seen: dict[int, int] = {}
    span = None
    for end, total in enumerate(totals):
        if total - work in seen:
            span = slice(seen[total - work], end)
        seen[total] = end
    return span


def _is_cancelled(totals: list[int], span: slice) -> bool:
    """Whether a later commit is the exact opposite of the run, or of some of its commits."""
    inside, later = totals[span.start : span.stop + 1], totals[span.stop :]
    parts = {after - before for n, before in enumerate(inside) for after in inside[n + 1 :]}
    return any(before - after in parts for before, after in pairwise(later))
