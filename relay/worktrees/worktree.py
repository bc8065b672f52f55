"""The paths of one worktree, and the marks that say how far it has been prepared."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from relay import atomic
from relay.git.cli import git_dir, registered, worktree_of
from relay.workspace import Workspace

Mark = Literal["ready", "set-up", "archived"]


@dataclass(frozen=True)
class Worktree:
    checkout: Path  # the top of the user's own
    root: Path
    kept: Path  # where its files that exist nowhere else go when it is removed

    @classmethod
    def of(cls, workspace: Workspace) -> Worktree:
        root = Path(workspace.root)
        return cls(Path(workspace.checkout), root, Path(workspace.data, "kept", root.name))

    @property
    def is_linked(self) -> bool:
        """Whether it and a repository know of each other."""
        return (self.root / ".git").is_file() and worktree_of(
            git_dir(self.root)
        ) == self.root.resolve()

    def record(self) -> Path | None:
        """Git's own directory for it, which outlasts the worktree."""
        wanted = self.root.resolve()
        return next((record for root, record in registered(self.checkout) if root == wanted), None)

    def link_to(self, record: Path) -> None:
        atomic.write(self.root / ".git", b"gitdir: %s\n" % bytes(record), 0o644)

    def mark(self, name: Mark) -> Path:
        """A file in git's record of the worktree, so that it goes when the worktree does."""
        return git_dir(self.root) / f"hermes-{name}"

    def has(self, name: Mark) -> bool:
        return self.is_linked and self.mark(name).exists()

    def beside(self, suffix: str) -> Path:
        """A hidden name on the same file system, so that a rename to it is atomic."""
        return self.root.with_name(f".{self.root.name}.{suffix}")
