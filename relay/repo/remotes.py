"""What a repository reports about its upstream, and about a push."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

MOST_LISTED_COMMITS, MAX_SCANNED_FILE_MB = 500, 50  # of a push


@dataclass(frozen=True)
class RemoteLogin:
    """A forge's token. Git gets it through the environment, and sends it only to `url`."""

    url: str  # such as https://github.com
    token: str = field(repr=False)


FetchFault = Literal["needs_login", "gone", "failed"]


@dataclass(frozen=True)
class Upstream:
    """The remote branch that a base tracks, and how the two compare."""

    base: str
    local: str  # the base's commit
    name: str  # such as origin/main
    remote: str  # such as origin
    remote_ref: str  # such as refs/heads/main
    commit: str = ""  # empty if it has never been fetched
    ahead: int = 0  # commits that only the base has
    behind: int = 0  # commits that only the upstream has
    fault: FetchFault | None = None  # why a fetch failed; the rest is then as last fetched
    detail: str = ""  # git's error
    url: str = ""  # the remote's, if it needs a login

    @property
    def has_diverged(self) -> bool:
        return bool(self.ahead and self.behind)

    @property
    def leads(self) -> bool:
        """Whether it has all of the base, and more."""
        return bool(self.behind and not self.ahead)

    @property
    def tip(self) -> str:
        """The commit that work starts from and merges onto."""
        return self.commit if self.leads else self.local


@dataclass(frozen=True)
class Push:
    """A commit, and the remote branch that it is pushed to."""

    commit: str
    remote: str  # such as origin
    branch: str
    base: str = ""  # another branch of the remote, whose commits are not outgoing
    url: str = ""  # set by `push_of`, for finding the forge; it has no user name or password


@dataclass(frozen=True)
class OutgoingCommit:
    id: str
    subject: str


@dataclass(frozen=True)
class SecretPlace:
    """A file's content, a file's name, a commit's message, or a file too large to read."""

    kind: Literal["file", "name", "message", "unread"]
    commit: str
    path: str = ""  # for a name, its folder


@dataclass(frozen=True)
class Outgoing:
    """What a push would publish, going by what the remote says that it has."""

    push: Push
    tip: str  # the branch on the remote; empty if the push would create it
    since: tuple[str, ...]  # the remote's tips that the push builds on
    is_published: bool = False  # the branch on the remote has the commit already
    count: int = 0
    commits: tuple[OutgoingCommit, ...] = ()  # the latest first, MOST_LISTED_COMMITS at most
    ci_files: tuple[str, ...] = ()
    secrets: tuple[SecretPlace, ...] = ()  # known secrets, which forbid the push
    suspects: tuple[SecretPlace, ...] = ()  # text that only looks like a token, and unread files
    skips_hook: bool = False  # the commits changed the pre-push hook, so it will not be run


PushFault = Literal[
    "no_remote",
    "unreachable",
    "login",
    "moved",
    "secret",
    "hook",
    "submodule",
    "protected",
    "rejected",
]


@dataclass(frozen=True)
class PushRefusal:
    why: PushFault
    detail: str = ""  # the end of git's output, or the hook's
