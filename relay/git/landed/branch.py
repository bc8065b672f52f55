"""Compares an iteration's branch with its base, and records on it what has landed.

The record is a merge commit, never a rewrite, so a branch that was pushed can be pushed again.
"""

from __future__ import annotations

from pathlib import Path

from relay.git import bases, checkouts, signing
from relay.git.cli import Git
from relay.git.landed import copies, trees
from relay.host import HostError
from relay.repo import MergePreview
from relay.workspace import Workspace

MAX_EDITS = 20
_JOINED = "Record that the work so far has landed"


async def reconcile(
    git: Git, workspace: Workspace, tip: str, earlier: tuple[str, ...], *, may_commit: bool
) -> MergePreview:
    """`earlier` are the router's merges of this branch, none of which is reverted."""
    root = Path(workspace.checkout)
    head = await git.branch_tip(root, workspace.branch)
    forks = (await git.maybe(root, "merge-base", "--all", tip, head)).split()
    if not forks:
        return MergePreview()
    if head in forks:
        return await _merged_by_hand(git, workspace, head, tip, earlier)
    if tip in forks or await trees.of(git, root, forks[0]) == await trees.of(git, root, head):
        return MergePreview()
    merged = await trees.merge(git, root, forks, tip, head)
    copy = await copies.find(git, root, forks[0], head, tip)
    if copy and copy.own == head:
        return MergePreview(landed=copy.landed)
    if not copy:
        is_landed = merged.tree == await trees.of(git, root, tip)
        return MergePreview(tip if is_landed else "", merged.conflicts)
    joined = await trees.merge(git, root, (copy.own,), head, copy.landed)
    if not joined.tree:  # the newer work conflicts with what others landed before the copy
        tree = await trees.of(git, root, copy.landed)
        bridge = await signing.commit(git, str(root), tree, (copy.own, copy.landed), _JOINED)
        return MergePreview(conflicts=joined.conflicts, merge_first=bridge)
    if await trees.has_change(git, root, tip, copy.landed, joined.tree):
        return MergePreview(landed=tip)
    if not may_commit:
        return MergePreview(conflicts=merged.conflicts)
    await _join(git, workspace, joined.tree, head, copy.landed)
    return await reconcile(git, workspace, tip, earlier, may_commit=False)


async def after_reverts(
    git: Git, workspace: Workspace, tip: str, reverts: tuple[str, ...]
) -> MergePreview:
    """The conflicts of a merge that first undoes the reverts, as the load gate's does."""
    root, head = Path(workspace.checkout), bases.revision(workspace.branch)
    forks = (await git(root, "merge-base", "--all", tip, head)).split()
    steps = [([revert], f"{revert}^") for revert in reverts]
    merged = trees.MergedTree(tip)
    for old, new in [*steps, (forks, head)]:
        if merged.tree:
            merged = await trees.merge(git, root, old, merged.tree, new)
    return MergePreview(conflicts=merged.conflicts, reverts=reverts)


async def catch_up(git: Git, workspace: Workspace, tip: str) -> None:
    """Bring the branch up to `tip`, if it has no work that `tip` lacks."""
    root = Path(workspace.checkout)
    head = await git.branch_tip(root, workspace.branch)
    fork = await git(root, "merge-base", tip, head)
    if fork == head:
        await checkouts.move(git, Path(workspace.root), tip, checkouts.FAST_FORWARD, root)
    elif fork != tip and (
        await trees.of(git, root, fork) == await trees.of(git, root, head)
        or (await reconcile(git, workspace, tip, (), may_commit=False)).landed
    ):
        await _join(git, workspace, await trees.of(git, root, tip), head, tip)


async def edits(git: Git, project: str, origin: str, head: str, path: str) -> tuple[str, ...]:
    own = ("--first-parent", head, f"^{origin}")
    joined = await git(project, "rev-list", "-1", f"--grep=^{_JOINED}$", "--basic-regexp", *own)
    since = (f"^{joined}",) if joined else ()
    options = ("--no-merges", f"--max-count={MAX_EDITS}")
    return tuple((await git(project, "rev-list", *options, *own, *since, "--", path)).split())


async def _join(git: Git, workspace: Workspace, tree: str, head: str, landed: str) -> None:
    root = Path(workspace.root)
    if await git.head_ref(root) != bases.revision(workspace.branch):
        raise HostError(f"The worktree has left {workspace.branch}.")
    made = await signing.commit(git, workspace.checkout, tree, (head, landed), _JOINED)
    await checkouts.move(git, root, made, checkouts.FAST_FORWARD, Path(workspace.checkout))


async def _merged_by_hand(
    git: Git, workspace: Workspace, head: str, tip: str, earlier: tuple[str, ...]
) -> MergePreview:
    """The base contains the branch. Only its reflog tells whether it ever had work of its own."""
    root, ref = Path(workspace.checkout), bases.revision(workspace.branch)
    made_here = ("--walk-reflogs", "--grep-reflog=^commit", "--basic-regexp", "--no-merges")
    made = (await git(root, "rev-list", *made_here, ref, "--")).split()
    if not made:
        return MergePreview()
    known = (f"^{merge}" for merge in earlier)
    recent = f"--max-count={copies.MAX_BASE_COMMITS}"
    history = await git(root, "rev-list", "--ignore-missing", recent, head, *known, "--")
    if not (own := [commit for commit in reversed(history.split()) if commit in made]):
        return MergePreview()
    merges = await git(root, "rev-list", "--ancestry-path", "--merges", f"{head}..{tip}", "--")
    merge = merges.rpartition("\n")[2]  # the earliest
    if merge and await git.contains(root, f"{merge}^", head):  # it was a fast-forward
        merge = ""
    revert = await copies.revert_of(git, root, [*own, merge] if merge else own, tip)
    start = await git(root, "merge-base", f"{merge or own[0]}^", head)
    if await trees.of(git, root, start) == await trees.of(git, root, head):
        return MergePreview()
    if revert or await trees.has_change(git, root, tip, head, start):
        return MergePreview(taken_out=merge or head)
    return MergePreview(landed=merge or head)
