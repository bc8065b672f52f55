"""The router's record of a pull request, and its table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from relay.forges.base import CheckState, CommitCheck, PullComment
from router.api import Table
from router.features.gates.changes import Finding

# Drafted: its change has not left the pipeline yet. Pushed: the remote has no forge that we know.
PullStep = Literal["drafted", "pushing", "open", "merging", "closing", "merged", "closed", "pushed"]
FOLLOWED = ("pushing", "open", "merging", "closing")


@dataclass(frozen=True)
class Pull:
    lane: int
    change: int  # the latest one that it carries, or the one that it reverts
    branch: str  # on the remote
    base: str
    step: PullStep = "drafted"
    reverts: int = 0  # the number of the pull request that it reverts
    fork: str = ""  # the base's tip when `head` was checked
    head: str = ""  # what the router pushes
    earlier_heads: tuple[str, ...] = ()
    summaries: tuple[str, ...] = ()  # Claude's, one for each delivery
    ci_confirmed: str = ""  # the commit whose CI files the user has agreed to push
    # As last seen on the forge.
    target: str = ""  # the base's name there
    number: int = 0
    url: str = ""
    shown: str = ""  # its head. It differs from `head` if someone else has pushed
    shown_since: float = 0
    checks: tuple[CommitCheck, ...] = ()
    has_no_ci: bool = False  # no check has appeared, within `CI_GRACE`
    conflicts: int = 0  # polls in a row that found it conflicting
    merge_commit: str = ""
    seen_comments: tuple[str, ...] = ()
    unsent_comments: tuple[PullComment, ...] = ()  # shown to the user, and not given to Claude
    # What has been done about it.
    fixes: int = 0  # times that failed checks have gone to Claude without a tap
    sent_head: str = ""  # the last commit whose failed checks went to Claude
    is_fix_wanted: bool = False  # the user has asked for that
    overrides_checks: bool = False  # the user has asked to merge despite the checks
    announced: str = ""  # the state and commit that the user was last pinged for
    problem: Finding | None = None  # nothing is pushed or merged until the user says so
    remark: Finding | None = None  # an outage, or why the last merge was refused
    outages: int = 0  # in a row
    needs_rejoin: bool = False  # it reverted work that is yet to be put back on its branch
    since: float = 0  # when it last began to wait for the user
    wake_at: float = 0
    serial: int = 0  # rises with each instruction, to detect an outdated step
    id: int = 0

    @property
    def failed_checks(self) -> tuple[CommitCheck, ...]:
        return tuple(check for check in self.checks if check.state is CheckState.FAILED)

    @property
    def is_foreign(self) -> bool:
        """Whether its head is someone else's commit, which has not been through the gates."""
        return self.shown not in ("", self.head, *self.earlier_heads)


class Pulls(Table[Pull]):
    name, record = "pulls", Pull

    async def instruct(self, pull: Pull, **fields: object) -> Pull:
        """Change what the worker is to do. It drops the step that it is in, and starts at once."""
        cleared = {"problem": None, "remark": None, "wake_at": 0, "announced": ""}
        return await self.update(pull, serial=pull.serial + 1, **(cleared | fields))

    async def of_change(self, change: int) -> Pull | None:
        """The latest: once a rollback has been asked for, that is the reverting one."""
        return await self._first("WHERE change = ? ORDER BY id DESC", change)

    async def of_lane(self, lane: int) -> list[Pull]:
        """The latest first."""
        return await self._all("WHERE lane = ? ORDER BY id DESC", lane)

    async def unfinished(self) -> list[Pull]:
        """Those that the worker or the user has still to act on."""
        return await self._all(f"WHERE step IN {FOLLOWED} OR needs_rejoin OR problem IS NOT NULL")

    async def is_open_in(self, lane: int) -> bool:
        return await self._first(f"WHERE lane = ? AND step IN {FOLLOWED}", lane) is not None
