"""What a host reports about a new project, and about work that was begun in a terminal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

CreationFault = Literal["exists", "no_root", "no_identity", "needs_login", "clone_failed"]


@dataclass(frozen=True)
class NewProject:
    """A project's directory, or why it was not made."""

    path: str = ""
    fault: CreationFault | None = None
    detail: str = ""  # git's words. With no fault, they say why submodules are missing


@dataclass(frozen=True)
class TerminalSession:
    id: str
    first_words: str
    used_at: float


@dataclass(frozen=True)
class UncommittedWork:
    """What differs from HEAD in the checkout where a session last worked."""

    directory: str
    count: int
    first_files: tuple[str, ...]


@dataclass(frozen=True)
class CopiedWork:
    """The result of copying uncommitted work. With any conflict, nothing was copied."""

    count: int = 0
    branch: str = ""  # that the work was done on, if it has commits that the iteration lacks
    conflicts: tuple[str, ...] = ()  # files of which the iteration has another version
    left_out: tuple[str, ...] = ()  # private files, large files and nested repositories
