"""Merges the base into an iteration's worktree, for when a sandboxed command could not.

The merge is made in a throwaway copy and then moved over, so that a crash or uncommitted work in
its way leaves the worktree as it was.
"""

from __future__ import annotations

from pathlib import Path

from relay.git import bases, checkouts, signing
from relay.git.cli import Git, printable
from relay.git.layout import git_dir
from relay.host import HostError
from relay.sandbox import placeholders
from relay.workspace import Workspace


async def protected_in_base(git: Git, workspace: Workspace) -> tuple[str, ...]:
    options = ("-z", "--name-only", "--no-renames")
    since_fork = f"HEAD...{bases.revision(workspace.base)}"
    changed = await git.maybe(workspace.root, "diff", *options, since_fork, "--")
    return printable(filter(placeholders.is_protected, changed.split("\0")))


async def begin(git: Git, workspace: Workspace) -> str:
    """The commit to merge into. Raises if the worktree is not ready for a merge."""
    root = Path(workspace.root)
    if await git.head_ref(root) != bases.revision(workspace.branch):
        raise HostError(f"The worktree has left {workspace.branch}.")
    if (git_dir(root) / "MERGE_HEAD").exists() or await git(root, "ls-files", "--unmerged"):
        raise HostError("A merge is under way. Resolve its conflicts and commit it first.")
    return await git(root, "rev-parse", "HEAD")


async def merge(
    git: Git, workspace: Workspace, copy: Workspace, base: str, chosen: tuple[str, ...]
) -> list[str]:
    """Merge the commit `base` in `copy`, then in the worktree. Returns the files in conflict."""
    message = f"Merge branch '{workspace.base}' into {workspace.branch}"
    options = ("--no-ff", "--no-commit", "--no-squash", "--no-autostash", "--no-rerere-autoupdate")
    strategy = (f"--strategy-option={option}" for option in chosen)
    unmerged = []
    try:
        await git(copy.root, "merge", *options, *strategy, base)
    except HostError:
        if not (unmerged := await git.paths(copy.root, "ls-files", "-z", "--unmerged")):
            raise
    conflicts = list(dict.fromkeys(entry.partition("\t")[2] for entry in unmerged))
    if conflicts:  # the tree then holds them as they are on disk, with their markers
        await git(copy.root, "update-index", "--add", "--remove", "-z", "--stdin", names=conflicts)
    tree, parents = await git(copy.root, "write-tree"), (copy.commit, base)
    root, checkout = Path(workspace.root), Path(workspace.checkout)
    if conflicts:
        result = await git(root, "commit-tree", "--no-gpg-sign", tree, "-m", message)
        pending = checkouts.PendingMerge(base, message, unmerged)
        await checkouts.start_merge(git, root, result, pending, checkout)
    else:
        result = await signing.commit(git, copy.root, tree, parents, message)
        await checkouts.move(git, root, result, checkouts.FAST_FORWARD, checkout)
    return conflicts
