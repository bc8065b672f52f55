"""The directories and the branch that a run works in."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PurePosixPath


@dataclass(frozen=True)
class Workspace:
    """Where a thread's or channel's runs work. With no `branch`, it is the project directory."""

    project: str
    workdir: str
    files: str  # attachments, outside the tracked tree
    iteration: str = ""  # empty for a channel's chat
    branch: str = ""
    base: str = ""
    commit: str = ""  # set for a throwaway worktree, which is made anew each time it is opened
    subdir: str = ""  # the project's path inside its repository, as for a package in a monorepo
    is_lasting: bool = False  # keep a throwaway worktree's untracked files for the next one

    @property
    def checkout(self) -> str:
        """The top of the user's own checkout."""
        return self._above(self.project)

    @property
    def root(self) -> str:
        """The top of the worktree."""
        return self._above(self.workdir)

    @property
    def data(self) -> str:
        """Where the project's worktrees, attachments and kept files go."""
        return str(PurePosixPath(self.files).parent.parent)

    def at(self, commit: str, name: str) -> Workspace:
        workdir = PurePosixPath(self.data, "trials", name, self.subdir)
        return Workspace(self.project, str(workdir), self.files, commit=commit, subdir=self.subdir)

    def _above(self, directory: str) -> str:
        return directory.removesuffix(f"/{self.subdir}") if self.subdir else directory
