"""Removes the worktrees that Claude Code's subagents leave, and keeps all of their work."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path

from anyio.to_thread import run_sync

from relay.git import bases, checkouts, local_files, signing, submodules
from relay.git.cli import Git
from relay.git.layout import git_dir, registered
from relay.host import SubagentWork
from relay.sandbox import placeholders
from relay.workspace import Workspace
from relay.worktrees import inventory, removal
from relay.worktrees.worktree import Worktree


async def clear(git: Git, workspace: Workspace, agent: str) -> SubagentWork:
    checkout, name, branch = Path(workspace.checkout), f"agent-{agent}", f"worktree-agent-{agent}"
    kept = Path(workspace.data, "kept", name)
    if root := next((root for root, _ in registered(checkout) if root.name == name), None):
        tree = Worktree(checkout, root, kept)
        await run_sync(removal.finish, tree)
        if tree.is_linked and not await _remove(git, workspace, tree, branch):
            return SubagentWork(folder=str(root))
    is_collected = True
    if await git.branch_tip(checkout, branch):
        ours = bases.revision(workspace.branch) if workspace.branch else "HEAD"
        is_collected = not await git(checkout, "rev-list", "-1", branch, f"^{ours}", "--")
        if is_collected:
            await _hand_over(git, workspace, kept)
            await git(checkout, "branch", "--delete", "--force", branch)
    return SubagentWork("" if is_collected else branch, str(kept) if kept.exists() else "")


async def _remove(git: Git, workspace: Workspace, tree: Worktree, branch: str) -> bool:
    """Commit its work and remove it. False if it left its branch or has unshareable commits."""
    if await git.head_ref(tree.root) != bases.revision(branch):
        return False
    (git_dir(tree.root) / "index.lock").unlink(missing_ok=True)  # its run has ended
    await _commit_the_rest(git, workspace, tree.root)
    if not await submodules.share_commits(git, tree.root, tree.checkout):
        return False
    found = await inventory.take(git, tree.root)
    await removal.remove(tree, found, await local_files.copied(git, workspace))
    return True


async def _commit_the_rest(git: Git, workspace: Workspace, root: Path) -> None:
    new = await git.paths(root, "ls-files", "-z", "--others", "--exclude-standard")
    new = placeholders.without(root, new)
    private = await local_files.private_among(git, workspace, new)
    # A name that ends in a slash is a nested repository, which is kept as it is.
    if wanted := [name for name in new if name not in private and not name.endswith("/")]:
        await git(root, "update-index", "--add", "-z", "--stdin", names=wanted)
    await git(root, "add", "--update")
    if await git(root, "diff", "--cached", "--name-only"):
        tree, message = await git(root, "write-tree"), "Keep a subagent's uncommitted work"
        commit = await signing.commit(git, str(root), tree, ("HEAD",), message)
        await git(root, "update-ref", "HEAD", commit)


async def _hand_over(git: Git, workspace: Workspace, kept: Path) -> None:
    """Give the iteration what a merge leaves out: submodule commits and ignored files."""
    root = Path(workspace.root)
    if not root.is_dir():
        return
    if workspace.branch and (root / ".gitmodules").exists():
        fork = await bases.fork_point(git, workspace, bases.revision(workspace.branch))
        await checkouts.update_submodules(git, root, Path(workspace.checkout), fork)
    if kept.exists():
        await _move_ignored(git, kept, root, kept)


async def _move_ignored(git: Git, kept: Path, root: Path, folder: Path) -> None:
    """Move the kept files that `root` ignores into it. Others stay, or they would be committed."""
    entries = {str(e.relative_to(kept)) + ("/" if e.is_dir() else ""): e for e in folder.iterdir()}
    ignored = await git.ignored(root, entries)
    for name, entry in entries.items():
        if name in ignored:
            await run_sync(partial(removal.move, entry, root / name, overwrite=False))
        elif entry.is_dir() and not (entry.is_symlink() or os.path.lexists(entry / ".git")):
            await _move_ignored(git, kept, root, entry)
    if not any(folder.iterdir()):
        folder.rmdir()
