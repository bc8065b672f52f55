"""The paths of one worktree, and the marker files that record how far it has been prepared."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from relay import atomic
from relay.git.layout import common_dir, git_dir, is_intact, registered, worktree_of
from relay.workspace import Workspace

Mark = Literal["ready", "set-up", "archived"]


@dataclass(frozen=True)
class Worktree:
    checkout: Path  # the root of the user's own checkout
    root: Path
    kept: Path  # where files that exist nowhere else are moved when the worktree is removed

    @classmethod
    def of(cls, workspace: Workspace) -> Worktree:
        root = Path(workspace.root)
        return cls(Path(workspace.checkout), root, Path(workspace.data, "kept", root.name))

    @property
    def is_linked(self) -> bool:
        """Whether the worktree's `.git` file and the repository point at each other."""
        if (
            not is_intact(self.root)
            or worktree_of(own := git_dir(self.root)) != self.root.resolve()
        ):
            return False
        # Else a copy of the record has been made elsewhere, where its settings can be edited.
        is_in_project = own.parent.parent == common_dir(self.checkout).resolve()
        return is_in_project or self.record() is None

    def record(self) -> Path | None:
        """The worktree's folder in `.git/worktrees/`, which remains if the worktree is deleted."""
        wanted = self.root.resolve()
        return next((record for root, record in registered(self.checkout) if root == wanted), None)

    def link_to(self, record: Path) -> None:
        atomic.write(self.root / ".git", b"gitdir: %s\n" % bytes(record), 0o644)
        atomic.write(record / "commondir", b"../..\n", 0o644)

    def mark(self, name: Mark) -> Path:
        """The path of a marker file. It is in git's folder, so is removed with the worktree."""
        return git_dir(self.root) / f"hermes-{name}"

    def has(self, name: Mark) -> bool:
        return self.is_linked and self.mark(name).exists()

    def beside(self, suffix: str) -> Path:
        """A hidden sibling path. It is on the same file system, so a rename to it is atomic."""
        return self.root.with_name(f".{self.root.name}.{suffix}")
