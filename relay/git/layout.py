"""Finds checkouts, worktrees and their git directories by reading files, without starting git."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

_DATA_FOLDER = re.compile(r".*-[0-9a-f]{6}")


def root_of(directory: Path) -> Path | None:
    """The top of the checkout that the directory lies in."""
    return next((d for d in (directory, *directory.parents) if (d / ".git").exists()), None)


def git_dir(root: Path) -> Path:
    """Where git keeps this checkout's index and HEAD."""
    if not (link := root / ".git").is_file():
        return link
    return (root / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()).resolve()


def common_dir(root: Path) -> Path:
    """Where git keeps what all of the repository's worktrees share."""
    own = git_dir(root)
    # Git writes this file only for a linked worktree. Anywhere else, a command has made it.
    is_linked = own.parent.name == "worktrees" and own.name != ".git"
    if not (is_linked and (link := own / "commondir").is_file()):
        return own
    return (own / os.fsdecode(link.read_bytes()).strip()).resolve()


def agent_worktree(directory: Path) -> Path | None:
    """The root of the iteration's, trial's or subagent's worktree that holds `directory`."""
    for top in (directory, *directory.parents):
        kind, owner = top.parent.name, top.parent.parent
        is_ours = kind in ("worktrees", "trials") and _DATA_FOLDER.fullmatch(owner.name)
        if (is_ours and (owner / "files").is_dir()) or top.match(".claude/worktrees/agent-*"):
            return top
    return None


def is_intact(root: Path) -> bool:
    """Whether a worktree's `.git` file and `commondir` are as git made them."""
    own = git_dir(root)
    return (
        (root / ".git").is_file()
        and not own.is_relative_to(root.resolve())
        and own.parent == common_dir(root) / "worktrees"
    )


def registered(checkout: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each linked worktree's root (which may be gone) and its `.git/worktrees/` folder."""
    for record in common_dir(checkout).glob("worktrees/*"):
        if root := worktree_of(record):
            yield root, record


def worktree_of(record: Path) -> Path | None:
    """The root of the worktree that `record`, a folder in `.git/worktrees/`, belongs to."""
    if not (link := record / "gitdir").is_file():
        return None
    return (record / os.fsdecode(link.read_bytes()).strip()).resolve().parent
