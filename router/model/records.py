"""The records that the core stores, one class for each table."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import PlainSerializer, PlainValidator, ValidationError

from relay.runs import Approval, Clarification, OutageKind, Prompt, ProviderDown, Todo, Usage
from relay.stored_names import stored_as
from relay.workspace import Workspace
from router.model import events, notices, stored
from router.model.messages import Incoming
from router.model.notices import Notice
from router.model.verdicts import Verdict


class TaskState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"  # for an answer
    PARKED = "parked"  # until a provider is back
    HELD = "held"  # until the user fixes something
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"

    @property
    def finished(self) -> bool:
        return not MOVES[self]


_S = TaskState
MOVES: dict[TaskState, set[TaskState]] = {
    _S.QUEUED: {_S.RUNNING, _S.PARKED, _S.HELD, _S.STOPPED},
    _S.RUNNING: {_S.DONE, _S.FAILED, _S.WAITING, _S.PARKED, _S.HELD, _S.QUEUED, _S.STOPPED},
    _S.WAITING: {_S.QUEUED, _S.STOPPED},
    _S.PARKED: {_S.QUEUED, _S.STOPPED},
    _S.HELD: {_S.QUEUED, _S.STOPPED},
    _S.DONE: set(),
    _S.FAILED: set(),
    _S.STOPPED: set(),
}
FINISHED_STATES = tuple(state.value for state in TaskState if state.finished)  # as stored, for SQL


class IllegalMoveError(Exception):
    pass


class Origin(StrEnum):
    """Where a task's request came from."""

    MESSAGE = "message"  # the user has just sent it
    SCHEDULE = "schedule"  # the user's words, sent at a set time
    ROUTER = "router"  # such as a review's verdict for Claude to act on


@dataclass(frozen=True)
class Rejection:
    """The provider's latest refusal of a task's run."""

    cause: str  # as `runs.Rejected` has it
    message: Annotated[str, stored_as("words")]
    count: int = 1
    is_pending: bool = True  # its cause is to be found before the task runs again


@dataclass(frozen=True)
class SessionCut:
    """Makes a session's next run continue from entry `at`, dropping what follows it."""

    session: str
    at: str


@dataclass(frozen=True)
class ForkOrigin:
    """The iteration that a fork was made from."""

    lane: int
    worktrees: tuple[str, ...]  # that one's and its own origins', which the conversation names
    before_event: int = 0  # the fork shares that lane's events before this one
    pending_command: int = 0  # the inbox row of the `!fork`, until the files have been copied


@dataclass(frozen=True)
class Task:
    """One request."""

    lane: int
    place: int
    user: int
    message: int  # 0 unless its origin is one
    request: Prompt
    since: float  # when it entered its state
    origin: Origin = Origin.MESSAGE
    state: TaskState = TaskState.QUEUED
    steer: bool = False  # joins the running turn, if there is one
    reply: Prompt | None = None  # the latest answer to a question
    sent: bool = False  # whether `prompt` may already stand in the session
    began: float | None = None  # its first run
    provider: str = ""
    wake_at: float | None = None
    # The outages that the user has been told of, each with its provider.
    reported_outages: Annotated[tuple[tuple[str, OutageKind], ...], stored_as("told")] = ()
    crashes: int = 0  # in a row, with no tool finished between them
    stalls: int = 0
    planning: bool | None = None  # None leaves the permission mode as configured
    grant: Approval | None = None  # approved after its process had gone, and not yet spent
    promoted: bool = False  # carried from a channel's chat into an iteration
    tool: str = ""
    todos: tuple[Todo, ...] = ()
    parts: tuple[Todo, ...] = ()  # this run's subagents
    agents: tuple[str, ...] = ()  # subagents that may have left a worktree
    narration: str = ""  # Claude's latest line between tool calls
    unposted: tuple[str, ...] = ()  # what it has written for the user so far
    posted: tuple[str, ...] = ()  # kept until the end, so that nothing is posted twice
    worked: float = 0  # seconds spent running
    usage: Usage = field(default_factory=Usage)
    has_status: bool = False  # a status message is showing, and is not yet a summary
    rejection: Rejection | None = None
    is_quiet: bool = False  # its answer pings nobody, since a notice that does will follow
    priority: int = 0  # above 0 if the user has put it first
    id: int = 0

    @property
    def prompt(self) -> Prompt:
        """What the next run must make sure that the model has."""
        return self.reply or self.request

    @property
    def start_order(self) -> tuple[int, int]:
        """The sort key that says which lane's next task gets a free slot."""
        return -self.priority, self.id


@dataclass(frozen=True)
class Binding:
    """Ties a channel to a project."""

    id: int  # the channel
    project: str
    path: str
    chat: int  # its lane


@dataclass(frozen=True)
class Lane:
    """Where tasks run in order and share a session: an iteration, or a channel's chat."""

    project: str
    channel: int
    place: int | None  # where it was last written to; None if it has no thread
    workspace: Workspace
    active_at: float
    name: str = ""
    title: str = ""
    state: Literal["active", "archived", "abandoned"] = "active"
    merged: bool = False  # all its work is in the base, from which the next run goes on
    session: str | None = None
    session_began: float = 0
    session_used: float = 0
    unreported_reset: Annotated[Literal["idle", "max"] | None, stored_as("untold_reset")] = None
    handoff: str = ""  # what this session was told of its predecessors
    provider: str = ""  # the user's choice, as is `model`
    model: str = ""
    last_provider: str = ""
    cut: SessionCut | None = None  # kept until the model has answered in the shortened session
    forked_from: ForkOrigin | None = None
    id: int = 0

    @property
    def is_chat(self) -> bool:
        return not self.name

    @property
    def display_state(self) -> str:
        return "merged" if self.merged else self.state


@dataclass(frozen=True)
class Thread:
    id: int
    lane: int
    greeted: bool = False  # has its binding receipt
    gone: bool = False


@dataclass(frozen=True)
class Question:
    """All that a run stopped for: clarifications, or one approval."""

    task: int
    lane: int
    clarifications: tuple[Clarification, ...] = ()
    approval: Approval | None = None
    answers: tuple[str | None, ...] = ()
    verdict: Verdict | None = None
    open: bool = True
    id: int = 0


@dataclass(frozen=True)
class Breaker:
    """A provider's circuit breaker."""

    id: str  # the provider's name
    fault: ProviderDown | None = None  # None while it is closed
    blips: int = 0  # short, quiet retries so far
    failures: int = 0  # these two are kept until a run gets somewhere
    retry_at: float = 0
    good_at: float | None = None  # the last probe or run that went well, with no error since
    began: float | None = None  # when the outage began
    has_asked: bool = False  # whether the user was asked to check a long outage

    @property
    def needs_user(self) -> bool:
        return self.fault is not None and self.fault.kind is OutageKind.ACCOUNT


@dataclass(frozen=True)
class InboxMessage:
    """A row of the inbox: a new message, or the edit or deletion of an earlier one."""

    place: int
    channel: int
    message_id: int
    message: Incoming | None  # None once it is ignored or erased
    kind: Literal["new", "edit", "delete"] = "new"
    state: Literal["pending", "offered", "handled"] = "pending"
    confirmed: bool = False  # the user has said to handle it, however old it is
    acknowledged: bool = False
    id: int = 0


def _load_notice(row: dict[str, Any]) -> Notice:
    return stored.load(notices.BY_TAG[row["kind"]], row["fields"])


def dump_notice(notice: Notice) -> dict[str, Any]:
    return {"kind": notice.tag, "fields": stored.dump(notice)}


StoredNotice = Annotated[Notice, PlainValidator(_load_notice), PlainSerializer(dump_notice)]


@dataclass(frozen=True)
class OutboxMessage:
    """A notice to send. One with an `edit_key` can be revised after it is delivered."""

    place: int
    notice: StoredNotice
    created: float
    user: int | None = None  # whom to ping
    edit_key: Annotated[str | None, stored_as("card")] = None
    parts_sent: int = 0
    delivered: bool = False
    message_id: int | None = None  # of the latest part
    revised: StoredNotice | None = None
    stale: bool = False  # `revised` is not yet what the user sees
    generation: int = 0  # the database's, which changes with each restore; its controls carry it
    withheld: bool = False  # after a restore: it may have been sent, so it waits for the user
    id: int = 0


@dataclass(frozen=True)
class EventRecord:
    """An event, with when it happened and to what."""

    at: float
    tag: Annotated[str, stored_as("kind")]
    project: str
    lane: int | None
    task: int | None
    text: str
    data: dict[str, str | float | None]  # as stored; read `event` instead
    id: int = 0

    @cached_property
    def event(self) -> events.Event:
        try:
            return stored.load(events.BY_TAG[self.tag], {"text": self.text, **self.data})
        except (KeyError, ValidationError):
            return events.UnknownEvent()
