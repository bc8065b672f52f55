"""What delivery tells the user."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

from relay.runs import Fix
from relay.stored_names import stored_as
from router.api import Action, Notice
from router.features.delivery.pulls.notices import PullStatus, button_index
from router.features.delivery.store import Verdict
from router.features.gates.changes import Check, Finding, Gates, Sample

HaltReason = Literal["closing", "rejected", "unreviewed", "gate", "protected", "conflict"]
PUSH = Action.for_command("push")


def stash_for(findings: Iterable[Finding]) -> tuple[Action, ...]:
    """The button that moves the user's own files aside, if they are what is wrong."""
    is_blocked = any(finding.why == "in_the_way" for finding in findings)
    return (Action.for_command("stash"),) if is_blocked else ()


@dataclass(frozen=True)
class Choices:
    """The buttons under a blocker."""

    lane: int
    serial: int
    verbs: tuple[str, ...]


class Offer(Notice, tag="Offer"):
    """A base for the notices that leave the user a choice."""

    choices: Choices
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        offered = self.choices
        return tuple(Action(verb, offered.lane, offered.serial) for verb in offered.verbs)


class DeliveryNote(Notice, tag="DeliveryNote"):
    why: Literal[
        "finish_later",
        "review_later",
        "already_finishing",
        "spec_under_way",
        "already_merged",
        "nothing_to_merge",
        "nothing_to_review",
        "in_place",
        "overtaken",
        "work_failed",
        "called_off",
        "review_off",
        "nothing_to_confirm",
        "nothing_to_mend",
        "mending",
        "mending_to_merge",
        "nothing_to_roll_back",
        "rolling_back",
        "rolled_back_already",
        "merged_again",
        "rollback_unchecked",
        "landing",
        "base_busy",
        "revert_unsigned",
    ]


class Reviewing(Notice, tag="Reviewing"):
    reviewer: str


class Reviewed(Notice, tag="Reviewed"):
    reviewer: str
    commit: str
    verdict: Verdict
    claimed_tier: str
    is_repeat: bool = False
    pings = True


class ReviewWaits(Offer, tag="ReviewWaits"):
    """The reviewer's provider is down, and the review will be retried."""

    reviewer: str
    message: Annotated[str, stored_as("words")]
    retry_at: float


class ReviewRefused(Offer, tag="ReviewRefused"):
    """The reviewer's login, plan or model needs the user."""

    message: Annotated[str, stored_as("words")]
    fix: Fix
    command: str


class SentBack(Notice, tag="SentBack"):
    """The work has gone back to Claude to be fixed."""

    round: int
    findings: tuple[Finding, ...]


class Halted(Offer, tag="Halted"):
    """Nothing was merged, and the user decides."""

    why: HaltReason
    findings: tuple[Finding, ...]
    review: Reviewed | None = None  # the one that rejected the work
    checks: tuple[Check, ...] = ()  # of the gates, if it got that far

    @property
    def actions(self) -> tuple[Action, ...]:
        return (*super().actions, *stash_for(self.findings))

    @property
    def retry(self) -> Action | None:
        """Trying again is the next step where there is nothing for Claude to fix."""
        if self.why == "gate" and "mend" not in self.choices.verbs:
            return Action.for_command("finish")
        if self.why == "unreviewed":
            return Action.for_command("finish" if "confirm" in self.choices.verbs else "review")
        return None


class Merged(Notice, tag="Merged"):
    name: str
    base: str
    commit: str
    observe_for: float
    pings = True


class LandedAlready(Notice, tag="LandedAlready"):
    """The work reached the base some other way, so the iteration is marked merged."""

    name: str
    base: str
    commit: str
    pings = True


class DeliveryStatus(Notice, tag="DeliveryStatus"):
    """The one message of a review, the gates and the merge. Each part is there once it applies."""

    why: Literal[
        "reviewing", "mending", "reviewed", "finishing", "gates", "pull", "merged", "stopped"
    ]
    lane: int
    name: str
    reviewing: Reviewing | None = None
    rejections: tuple[Reviewed, ...] = ()  # the earlier verdicts, oldest first
    sent_back: SentBack | None = None
    review: Reviewed | None = None
    change: int = 0
    gates: Gates | None = None
    merged: Merged | None = None
    can_push: bool = False
    pull: PullStatus | None = None
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        if self.why == "pull" and self.pull:
            return self.pull.actions
        if self.why == "merged":
            undo = Action("undo_merge", self.lane, self.change)
            return (undo, PUSH) if self.can_push else (undo,)
        return (Action.for_command("finish"),) if self.why in ("reviewed", "stopped") else ()


class RolledBack(Offer, tag="RolledBack"):
    why: Literal["undone", "stuck"]
    name: str
    base: str
    findings: tuple[Finding, ...]
    samples: tuple[Sample, ...]
    rollback: str
    can_push: bool = False

    @property
    def actions(self) -> tuple[Action, ...]:
        actions = (*super().actions, *stash_for(self.findings))
        return (*actions, PUSH) if self.can_push else actions


class Stashed(Notice, tag="Stashed"):
    """The reply to `!stash`."""

    why: Literal["done", "gone", "nothing", "failed"]
    detail: str = ""  # the files, or the error
    retry: Action | None = None  # repeats what the files had stopped

    @property
    def actions(self) -> tuple[Action, ...]:
        back = (Action.for_command("unstash"),) if self.why == "done" else ()
        return (self.retry, *back) if self.retry else ()


class StashPutBack(Notice, tag="StashPutBack"):
    """The reply to `!unstash`."""

    why: Literal["done", "nothing", "conflict", "edited", "busy", "failed"]
    detail: str = ""  # the files, or the error


class UnrecordedMerge(Notice, tag="UnrecordedMerge"):
    """Nothing was rolled back, since the base has a later merge than the database knows."""

    why: Literal["in_force", "other", "all_undone"]
    lane: int
    base: str
    unrecorded: str
    in_force: str  # the latest merge that is not reverted

    @property
    def actions(self) -> tuple[Action, ...]:
        if not self.in_force:
            return ()
        return (Action("roll_back", self.lane, button_index(self.in_force)),)


class ChooseBase(Notice, tag="ChooseBase"):
    why: Literal["asked", "unknown", "gone", "missing"]
    lane: int
    base: str  # the present one, or the unknown name that was typed
    branches: tuple[str, ...]
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        choices = tuple(Action("base", self.lane, button_index(name)) for name in self.branches)
        return (*choices, Action("retry", self.lane)) if self.why == "missing" else choices


class BaseChanged(Notice, tag="BaseChanged"):
    base: str
    commits: int
    kept: str


class BaseConflict(Notice, tag="BaseConflict"):
    """The base could not be changed, and stays as it was."""

    why: Literal["conflict", "failed"]
    base: str
    detail: str
    start: str = ""


class SubagentBranchesKept(Notice, tag="PartsKept"):
    branches: tuple[str, ...]


class SubagentFilesKept(Notice, tag="PartFilesKept"):
    folders: tuple[str, ...]


class DeliverablesLeft(Notice, tag="DeliverablesLeft"):
    count: int
    folder: str
