"""What the user is told about a base's upstream."""

from __future__ import annotations

from typing import Literal

from relay.repo import FetchFault
from router.api import Action, Notice
from router.features.delivery.notices import PUSH, stash_for
from router.features.gates.changes import Finding

SYNC, SYNC_FIX = Action.for_command("sync"), Action("sync_fix", 0)


class FetchFailed(Notice, tag="FetchFailed"):
    why: FetchFault
    upstream: str
    detail: str

    @property
    def actions(self) -> tuple[Action, ...]:
        return () if self.why == "gone" else (SYNC,)


class UpstreamDiverged(Notice, tag="UpstreamDiverged"):
    base: str
    upstream: str
    ahead: int
    behind: int

    @property
    def actions(self) -> tuple[Action, ...]:
        return (SYNC,)


class UpstreamNote(Notice, tag="UpstreamNote"):
    why: Literal[
        "started",
        "late",
        "none",
        "up_to_date",
        "caught_up",
        "busy",
        "sent",
        "no_fix",
        "answer_first",
    ]
    base: str = ""
    upstream: str = ""
    commits: int = 0


class UpstreamMerged(Notice, tag="UpstreamMerged"):
    base: str
    upstream: str
    commit: str
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return (PUSH,)


class SyncFailed(Notice, tag="SyncFailed"):
    """The upstream was not brought in, or it was and then the deploy or health check failed."""

    why: Literal["blocked", "fixable", "unhealthy"]
    base: str
    upstream: str
    findings: tuple[Finding, ...]
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        steps = {"blocked": (SYNC,), "fixable": (SYNC_FIX, SYNC), "unhealthy": (SYNC_FIX,)}
        return (*steps[self.why], *stash_for(self.findings))
