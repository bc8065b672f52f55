"""Everything that the event table records. Hand-offs, search, cards and the observer read it.

An event is stored under its tag. Its `text` has a column of its own, and its other fields are JSON.
"""

from __future__ import annotations

from typing import Annotated, Literal, dataclass_transform

from relay.stored_names import stored_as
from router.model.stored import Tagged

BY_TAG: dict[str, type[Event]] = {}


@dataclass_transform(frozen_default=True)
class Event(Tagged):
    def __init_subclass__(cls, *, tag: str) -> None:
        cls._register(tag, BY_TAG)


class UnknownEvent(Event, tag="unknown"):
    """Stands for a stored event that this release cannot read."""


# Projects, iterations and sessions


class ProjectBound(Event, tag="bound"):
    text: str  # the path
    project: str
    channel: str


class IterationBegun(Event, tag="iteration"):
    text: str  # the title
    name: str
    has_upstream: bool = False  # whether it starts from a base that tracks another branch


class IterationResumed(Event, tag="resumed"):
    pass


class IterationArchived(Event, tag="archived"):
    why: Literal["idle", "abandoned", "thread_deleted"] = "idle"


class SessionBegun(Event, tag="session"):
    text: str  # its id
    how: Literal["new", "attached"]


class SessionEnded(Event, tag="reset"):
    text: str  # its id
    why: str
    name: str = ""  # the iteration's


class SessionCompacted(Event, tag="compaction"):
    pass


class ContentLeftOut(Event, tag="left_out"):
    """A provider rejected part of a session, which was taken out."""

    what: str


# Tasks and runs


class RequestAccepted(Event, tag="accepted"):
    digest: Annotated[str, stored_as("hash")] = ""  # of its text, if the user wrote one
    by: Literal["user", "router"] = "user"
    schedule: int | None = None


class RequestEdited(Event, tag="edited"):
    digest: Annotated[str, stored_as("hash")]


class RequestSent(Event, tag="request"):
    text: str
    by: Literal["user", "router"] = "user"


class RequestHandedOver(Event, tag="handover"):
    """What the agent was really given, against what the user wrote."""

    digest: Annotated[str, stored_as("hash")]  # empty if it never reached the agent
    accepted: str


class RequestErased(Event, tag="erased"):
    pass


class TaskMoved(Event, tag="task"):
    state: str
    was: str
    after: float  # seconds in the state that it left
    total: float | None = None  # seconds since it was accepted, once it has finished


class RequestDelayed(Event, tag="delayed"):
    """It waits for a provider or a host. A retry that finds the same cause is not recorded."""

    text: str  # the provider's message
    why: str  # the kind of outage, or "host"
    name: str


class PassagePosted(Event, tag="passage"):
    """What the agent wrote before it had to wait or stop. The task's result repeats it."""

    text: str


class TurnUndone(Event, tag="undone"):
    pass


class TurnRedone(Event, tag="redone"):
    pass


class QuestionPut(Event, tag="question"):
    text: str


class QuestionAnswered(Event, tag="answer"):
    text: str


class ResultGiven(Event, tag="result"):
    text: str


class FailureReported(Event, tag="failure"):
    text: str
    cause: str


class FirstOutput(Event, tag="first_output"):
    provider: str
    after: float  # seconds since the task's turn came


class RunEnded(Event, tag="run"):
    outcome: str
    provider: str
    tokens: int = 0
    cost: float = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class RunCrashed(Event, tag="crash"):
    text: str  # the tool call that was cut off


class RunStalled(Event, tag="stall"):
    pass


# Connections


class OutageSeen(Event, tag="outage"):
    text: str
    provider: str
    kind: Annotated[str, stored_as("trouble")]
    again: bool = False


class ProviderRecovered(Event, tag="recovery"):
    provider: str


class GatewayChanged(Event, tag="gateway"):
    text: str  # "connected" or "disconnected"


class GatewayIdentified(Event, tag="identify"):
    """A new session with Discord was begun, of which a day allows only so many."""


class HostChanged(Event, tag="host"):
    text: str  # its status
    name: str


class NoticeUndelivered(Event, tag="undelivered"):
    text: str
    notice: str  # its tag


# Delivery and the gates


class WorkDelivered(Event, tag="delivered"):
    text: str
    tier: Literal["T1", "T2", "T3"]


class ClosingCheckFailed(Event, tag="closing_failed"):
    text: str


class VerdictGiven(Event, tag="verdict"):
    text: str
    verdict: str
    tier: str
    by: str


class BlockerWaived(Event, tag="waived"):
    text: str


class WorkMerged(Event, tag="merged"):
    text: str
    commit: str


class FinishedWithoutMerge(Event, tag="finished_without_merge"):
    """The user finished an iteration that had nothing to merge."""


class GateFailed(Event, tag="gate_failed"):
    text: str  # the change, the gate, the cause and the output
    project: str


class WorkRolledBack(Event, tag="rollback"):
    text: str
    why: str


class ChangeMoved(Event, tag="change"):
    text: str
    change: int
    stage: str


class ProposalMoved(Event, tag="proposal"):
    text: str  # its name
    state: str


class PushEnded(Event, tag="push"):
    text: str  # git's message, if it was refused
    branch: str
    commits: int = 0
    refusal: str = ""


# Jobs and spec-kit's workflow


class JobBegun(Event, tag="job"):
    text: str  # its command
    job: int


class JobFinished(Event, tag="job_ended"):
    text: str  # the end of its output
    job: int
    ending: str
    code: int | None = None


class SpecMoved(Event, tag="spec"):
    state: Literal["at_gate", "approved", "rejected", "halted", "finished", "stopped"]
    step: str


# Rules and memory


class CorrectionHeard(Event, tag="correction"):
    text: str
    repeats: str = ""  # the rule or draft that says it already


class RuleAdded(Event, tag="rule"):
    text: str
    rule: str
    source: str


class RuleMatched(Event, tag="rule_hit"):
    text: str  # the tool call
    rule: str
    level: str


class RuleUnmet(Event, tag="rule_unmet"):
    text: str
    rule: str
    level: str = ""


class RuleExpired(Event, tag="rule_expired"):
    text: str  # its file's name
    folder: str


class MemoryWritten(Event, tag="memory"):
    file: Annotated[str, stored_as("book")]
    size: int
    cap: int
    by: str


class MemoryWriteRefused(Event, tag="memory_refused"):
    text: str
    why: str
    by: str
    file: Annotated[str, stored_as("book")]


class MemoryMovedToHistory(Event, tag="note"):
    text: str
    project: str


# The observer's own checks


class ProbeRun(Event, tag="probe"):
    text: str  # why it failed; empty if it passed
    name: str


class LeftoversCounted(Event, tag="leftovers"):
    browsers: str  # their names, one to a line
    others: str
