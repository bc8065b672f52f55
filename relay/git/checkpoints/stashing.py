"""Finds the user's uncommitted work that a merge would overwrite, and stashes it when asked."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import anyio

from relay.git.checkouts import is_file
from relay.git.cli import Git

_LISTED = ("--pathspec-from-file=-", "--pathspec-file-nul")


async def in_the_way(git: Git, root: Path, new: str) -> list[str]:
    options = ("-r", "-z", "--name-only", "--no-renames", "--ignore-submodules")
    return await _uncommitted(git, root, await git.paths(root, "diff-tree", *options, "HEAD", new))


async def stash(git: Git, root: Path, paths: Collection[str], message: str) -> tuple[str, ...]:
    """Stash these files alone, even untracked or ignored ones. Returns those that were stashed."""
    if not (names := await _uncommitted(git, root, paths)):
        return ()
    # `git stash` does not find a path whose deletion is staged.
    deleted = [name for name in names if not is_file(root, name)]
    with anyio.CancelScope(shield=True):
        if deleted:
            await git(root, "reset", "--quiet", *_LISTED, names=_literal(deleted))
        if names := await _uncommitted(git, root, names):
            push = ("stash", "push", "--all", f"--message={message}", *_LISTED)
            await git(root, *push, names=_literal(names))
    return tuple(names)


async def _uncommitted(git: Git, root: Path, paths: Collection[str]) -> list[str]:
    """Those of `paths` that have changed, or are files that git does not track."""
    changed, tracked = await git.changed(root), set(await git.paths(root, "ls-files", "-z"))
    return [p for p in paths if p in changed or (p not in tracked and is_file(root, p))]


def _literal(paths: Collection[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]
