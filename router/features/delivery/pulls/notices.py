"""What the user is told about a pull request."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Literal

from relay.forges.base import CommitCheck, PullComment
from router.api import Action, Notice
from router.features.gates.changes import Finding

SHORT = 7  # characters of a commit's name, as it is shown and typed

PullPhase = Literal[
    "pushing",
    "ci_files",
    "blocked",
    "pushed",
    "checking",
    "fixing",
    "red",
    "cancelled",
    "conflicts",
    "green",
    "no_checks",
    "merging",
    "closing",
    "merged",
    "closed",
]
_VERBS: dict[PullPhase, tuple[str, ...]] = {
    "ci_files": ("pull_push",),
    "blocked": ("pull_retry",),
    "red": ("pull_fix", "pull_override", "pull_close"),
    "cancelled": ("pull_retry", "pull_override", "pull_close"),
    "conflicts": ("pull_fix", "pull_close"),
    "green": ("pull_merge", "pull_close"),
    "no_checks": ("pull_merge", "pull_close"),
}


def button_index(name: str) -> int:
    """A checksum of a branch's or commit's name, because a button can hold only numbers."""
    return zlib.crc32(name.encode())


@dataclass(frozen=True)
class PullStatus:
    """The pull request's part of a delivery's message."""

    phase: PullPhase
    id: int
    branch: str
    base: str
    commit: str
    number: int = 0
    url: str = ""
    reverts: int = 0
    checks: tuple[CommitCheck, ...] = ()
    findings: tuple[Finding, ...] = ()
    can_fix: bool = True  # whether there is anything to send to Claude

    @property
    def actions(self) -> tuple[Action, ...]:
        """Each holds the commit, so that it cannot act on one that the user has not seen."""
        verbs = _VERBS.get(self.phase, ())
        if self.phase == "blocked":
            verbs = ("pull_fix", *verbs, "pull_close")
        commit = button_index(self.commit)
        return tuple(Action(v, self.id, commit) for v in verbs if self.can_fix or v != "pull_fix")


class PullNote(Notice, tag="PullNote"):
    why: Literal[
        "none",
        "updated",
        "moved",
        "not_ready",
        "busy",
        "needs_commit",
        "foreign",
        "nothing_to_push",
        "nothing_to_fix",
        "no_comments",
        "comments_sent",
        "newer_comments",
        "base_fixed",
        "reverting",
    ]


class PullClosed(Notice, tag="PullClosed"):
    why: Literal["work", "revert"]
    number: int  # 0 if it was never opened
    url: str
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action.for_command("finish" if self.why == "work" else "rollback"),)


class PullLeftOpen(Notice, tag="PullLeftOpen"):
    """Its iteration was abandoned. Other people may be at work on it, so it is not closed."""

    pull: int
    number: int
    url: str
    commit: str

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("pull_close", self.pull, button_index(self.commit)),)


class PullCommented(Notice, tag="PullCommented"):
    pull: int
    number: int
    comments: tuple[PullComment, ...]
    more: int
    seen: int  # how many comments the pull request had by then
    is_last: bool  # of the messages for the comments that were found together
    can_send: bool
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        send = Action("pull_comments", self.pull, self.seen)
        return (send,) if self.can_send and self.is_last else ()


class BranchNotRejoined(Notice, tag="BranchNotRejoined"):
    """Reverted work could not be put back on the iteration's branch."""

    commit: str
    detail: str


class PullsOffered(Notice, tag="PullsOffered"):
    forge: str

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("use_pulls", 0),)
