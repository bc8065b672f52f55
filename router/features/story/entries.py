"""What a story is made of. Each entry and step has a `kind`, which selects how it is shown."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

from relay.forges.base import CommitCheck
from router.api import EventRecord, Lane, LaneSummary, Origin, TaskState
from router.features.gates.changes import Check, Finding


@dataclass(frozen=True)
class StoryItem:
    id: int  # of the event that it begins with
    at: float


@dataclass(frozen=True)
class Happening(StoryItem):
    """An event that needs nothing but itself to be shown."""

    record: EventRecord
    kind: ClassVar[str] = "happening"


@dataclass(frozen=True)
class Utterance(StoryItem):
    kind: Literal["passage", "question", "answer", "result"]
    text: str
    attachments: tuple[str, ...] = ()
    verdict: str = ""  # if it answers an approval


@dataclass(frozen=True)
class ApprovalStep(StoryItem):
    subject: str  # "plan", or the approval's kind
    tool: str
    text: str  # empty if there are `arguments`
    arguments: dict[str, str]
    kind: ClassVar[str] = "approval"


@dataclass(frozen=True)
class Delay(StoryItem):
    """Time that a request spent waiting for something other than an answer."""

    why: str  # "ahead", "slot", "host", "model", or the kind of outage
    seconds: float = 0  # 0 if it still waits, or if that is no longer known
    name: str = ""  # the provider's or the host's
    message: str = ""
    kind: ClassVar[str] = "delay"


@dataclass(frozen=True)
class Exchange(StoryItem):
    """A request, and all that came of it."""

    origin: Origin
    text: str  # empty if it only passes on a review, which is an entry of its own
    attachments: tuple[str, ...]
    state: TaskState
    has_run: bool
    is_steer: bool
    is_undone: bool
    seconds: float  # spent running
    cost: float
    tokens: int
    steps: tuple[StoryItem, ...]
    kind: ClassVar[str] = "exchange"


@dataclass(frozen=True)
class ReviewEntry(StoryItem):
    reviewer: str
    has_passed: bool
    summary: str
    faults: tuple[tuple[str, str], ...] = ()  # where, and what is wrong
    documents: str = ""
    questions: str = ""
    cost: float = 0
    kind: ClassVar[str] = "review"


@dataclass(frozen=True)
class PullLink:
    number: int  # 0 until the forge has opened it
    url: str
    branch: str
    step: str
    is_revert: bool
    checks: tuple[CommitCheck, ...]


@dataclass(frozen=True)
class GatesEntry(StoryItem):
    """One attempt to apply a change, as it stands now."""

    name: str  # empty for a merge of the iteration's work
    stage: str
    checks: tuple[Check, ...]
    last_failure: Finding | None  # of the health check
    undo_error: Finding | None
    pulls: tuple[PullLink, ...]
    kind: ClassVar[str] = "gates"


@dataclass(frozen=True)
class Story:
    """One page of a lane's history, oldest first."""

    summary: LaneSummary
    forked_from: Lane | None
    entries: tuple[StoryItem, ...]
    earlier: int  # where the previous page starts; 0 if there is none, as for the next two
    later: int
    latest: int
