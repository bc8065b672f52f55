"""The `Forge` protocol, its data and its errors."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Protocol

ForgeKind = Literal["github", "gitea"]
MAX_TITLE = 250  # characters; a longer title or text is cut
MAX_TEXT = 60_000
MAX_LOG = 8_000  # characters kept of the end of a check's log


class MergeMethod(StrEnum):
    MERGE = "merge"
    SQUASH = "squash"
    REBASE = "rebase"


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


class CheckState(StrEnum):
    PENDING = "pending"
    PASSED = "passed"  # skipped and neutral ones too
    FAILED = "failed"
    CANCELLED = "cancelled"  # or waiting for someone's approval: no change of code would fix it


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    state: PullState
    head: str  # the commit; just after a push, it may still be the previous one
    base: str  # the branch that it would merge into
    merge_commit: str = ""  # once merged: the base's tip just afterwards, whatever the method
    has_conflicts: bool = False  # Gitea also says so for a moment after a push, while it checks
    text: str = ""  # its description


@dataclass(frozen=True)
class CommitCheck:
    """The latest result of one CI job or commit status. All of its text is untrusted."""

    name: str
    state: CheckState
    url: str = ""
    summary: str = ""
    job: int | None = None  # the forge's own CI job, if it is one


@dataclass(frozen=True)
class PullComment:
    """What a person wrote on a pull request. All of its text is untrusted."""

    id: str  # unique within the pull request, and stable
    author: str
    text: str
    url: str = ""
    path: str = ""  # set for a comment on a line
    line: int | None = None
    requests_changes: bool = False


class ForgeError(Exception):
    """The message is the forge's own explanation, if it gave one. It never holds the token."""


class ForgeUnavailableError(ForgeError):
    """An outage or a rate limit. The call may or may not have taken effect."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # seconds; until then, calls fail without a request


class ForgeRefusal(StrEnum):
    NO_TOKEN = "no_token"  # noqa: S105
    BAD_TOKEN = "bad_token"  # noqa: S105
    FORBIDDEN = "forbidden"  # the token lacks a permission, or the repository is archived
    NOT_FOUND = "not_found"  # or hidden from this token
    PROTECTED = "protected"  # branch protection, or another of the repository's rules
    HEAD_MOVED = "head_moved"
    CONFLICT = "conflict"
    INVALID = "invalid"  # anything else


class ForgeRefusedError(ForgeError):
    """Asking again will not help until somebody changes something."""

    def __init__(self, reason: ForgeRefusal, message: str = "") -> None:
        super().__init__(message or reason.value)
        self.reason = reason


class Forge(Protocol):
    """One repository on a forge. Every call may raise `ForgeError`, and is safe to repeat."""

    @property
    def poll(self) -> float:
        """Seconds between two polls of a pull request."""

    @property
    def url(self) -> str:
        """The forge's address, such as https://github.com. Only it may be sent the token."""

    @property
    def token_env(self) -> str:
        """The variable that the token is read from, for telling the user what to set."""

    async def token(self) -> str:
        """The token, for git to push with."""

    async def merge_methods(self, base: str = "") -> tuple[MergeMethod, ...]:
        """The methods allowed into `base`, or into the default branch, the preferred one first."""

    async def open_pull(self, branch: str, base: str, title: str, text: str) -> PullRequest:
        """Open a pull request from a pushed branch, or return the one that is open already."""

    async def find_pull(self, branch: str, base: str) -> PullRequest | None:
        """The open pull request from `branch`, or else the latest one that has ended."""

    async def pull(self, number: int) -> PullRequest: ...

    async def edit_pull(self, number: int, text: str) -> None:
        """Replace the description."""

    async def close_pull(self, number: int) -> None:
        """Close it without merging. One that has ended is left as it is."""

    async def checks(self, commit: str) -> tuple[CommitCheck, ...]:
        """By name. There are none until CI has noticed the commit, or if there is no CI."""

    async def log(self, check: CommitCheck) -> str:
        """The end of the check's log, unmasked, or its summary if the forge has no log."""

    async def comments(self, number: int) -> tuple[PullComment, ...]:
        """Comments, reviews and comments on lines, oldest first. Bots' are left out."""

    async def merge(self, number: int, commit: str, method: MergeMethod) -> PullRequest:
        """Merge only if the head is `commit`. If it is merged already, return it as it is."""


class Forges(Protocol):
    def find(self, remote_url: str) -> Forge | None:
        """The repository that a git remote's URL names, if its forge is known. Does no I/O."""


class NoForges:
    def find(self, remote_url: str) -> Forge | None:
        return None
