"""What a machine reports about its projects and its commands."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class ProjectInfo:
    """The current state of a project's directory."""

    data: str  # where this project's worktrees and attachments go
    base: str  # the checked-out branch or commit; empty with no repository or no commit
    adoptable: tuple[str, ...]  # dated directories under features/
    taken: tuple[str, ...]  # names that a branch or a worktree already has
    subdir: str = ""
    branches: tuple[str, ...] = ()  # the one with the latest commit first
    tracking: tuple[str, ...] = ()  # those of them that have an upstream


@dataclass(frozen=True)
class BaseChange:
    """The result of moving an iteration to another base branch."""

    commits: int = 0  # how many commits it would now merge into the base
    kept: str = ""  # where its old files are, if its branch had to be started again
    conflict: str = ""  # git's error, if the rebase conflicted and so nothing changed
    start: str = ""  # with a conflict: the commit just before the iteration's own commits


@dataclass(frozen=True)
class SubagentWork:
    """Where a subagent's work is kept, if it was not merged into the iteration."""

    branch: str = ""
    folder: str = ""


@dataclass(frozen=True)
class Completed:
    """A command that has ended. `code` is None if it ran out of time."""

    code: int | None
    output: str

    def transcript(self, command: str) -> str:
        ending = "timed out" if self.code is None else f"exit status {self.code}"
        return "\n".join(filter(None, (f"$ {command}", self.output, f"({ending})")))


@dataclass(frozen=True)
class Leftover:
    """A process that has outlived the run or the command that started it."""

    pid: int
    name: str
    is_browser: bool


@dataclass(frozen=True)
class SandboxStatus:
    """Whether commands can be confined on a machine."""

    works: bool
    reason: str = ""  # why not, in the words of the program that failed
    command: str = ""  # installs what is missing, if that is the reason
