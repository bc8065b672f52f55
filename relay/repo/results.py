"""What a repository reports about its branches, merges, moved refs and checkpoints."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

# Limits on a checkpoint's uncommitted work.
MAX_CHECKPOINT_FILE_MB = 20  # a larger file is left out
MAX_CHECKPOINT_MB, MAX_CHECKPOINT_FILES = 200, 5000


@dataclass(frozen=True)
class BranchStatus:
    """The state of an iteration's branch and worktree."""

    head: str
    fork: str  # the last commit that it shares with its base
    on_branch: bool  # whether its worktree still has it checked out
    uncommitted: tuple[str, ...]
    leaked: tuple[str, ...]  # private files that one of its commits holds


@dataclass(frozen=True)
class Conflict:
    output: str
    reverts: tuple[str, ...] = ()  # commits of the base that had to be undone first


@dataclass(frozen=True)
class MergePreview:
    """How an iteration's branch compares with its base. With nothing set, it merges cleanly."""

    landed: str = ""  # if all of its work is there already, the commit that brought it
    conflicts: tuple[str, ...] = ()
    reverts: tuple[str, ...] = ()  # commits of the base that a merge has to undo first
    merge_first: str = ""  # merging this first keeps work that has landed out of the conflicts
    taken_out: str = ""  # where it was merged by hand, if that has been reverted


@dataclass(frozen=True)
class Outline:
    """The line counts of a Python file and its classes, and its syntax error if it has one."""

    lines: int
    classes: dict[str, int]
    error: str = ""


@dataclass(frozen=True)
class MovedRef:
    """A ref that a run moved or deleted, or an entry that it dropped from or left on the stash."""

    iteration: str  # the name of its worktree
    ref: str
    old: str  # empty for an entry that was left on the stash
    new: str  # empty if it was deleted or dropped
    label: str = ""  # a stash entry's message
    above: tuple[str, ...] = ()  # the entries that were above it
    report: int = 0  # shared by those found together; it grows within a project
    state: Literal["open", "undone", "kept"] = "open"


@dataclass(frozen=True)
class PutBack:
    """The result of undoing a `MovedRef`."""

    move: MovedRef
    result: Literal["done", "already", "changed", "pruned"]
    now: str = ""  # if changed: the commit that the ref is at, and its subject; "" if it is gone


@dataclass(frozen=True)
class Checkpoint:
    """A working tree's state. `changed` and `patch` can compare the `files` of two."""

    head: str
    staged: str  # the index, as a tree
    files: str  # all that is on disk and not ignored, as a tree
    left_out: tuple[str, ...] = ()  # private files, large files and nested repositories
    left_branch_at: str = ""  # the tip of the iteration's branch, if HEAD was not on it
    base: str = ""  # the tip of the iteration's base
    merging: tuple[str, ...] = ()  # the other sides of an unfinished merge
    unmerged: tuple[str, ...] = ()  # its conflicts, as `git ls-files --unmerged` lists them

    def is_same_work(self, other: Checkpoint) -> bool:
        return (self.head, self.staged, self.files) == (other.head, other.staged, other.files)


@dataclass(frozen=True)
class Unstashed:
    """What came of putting stashed work back. Unless it is `done`, no file has changed."""

    outcome: Literal["done", "nothing", "conflict", "edited"]
    files: tuple[str, ...] = ()  # those that are back, or those that prevent it
