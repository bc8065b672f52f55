"""Everything that the router's core tells a user, as data. The bot finds the words.

A notice is stored, and its template is found, under its tag. A new field needs a default, and a
field called `why` chooses among several wordings.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, dataclass_transform

from relay.host import LinkStatus
from relay.runs import Approval, Clarification, Fix, OutageKind, ProviderDown, Todo, Usage
from relay.stored_names import stored_as
from router.model.messages import Action, Incoming
from router.model.stored import Tagged
from router.model.verdicts import offered_verdicts

BY_TAG: dict[str, type[Notice]] = {}


@dataclass_transform(frozen_default=True)
class Notice(Tagged):
    pings: ClassVar[bool] = False  # only a question, a result or a failure does
    unarchives: ClassVar[bool] = True  # whether it is worth bringing an archived thread back for

    def __init_subclass__(cls, *, tag: str) -> None:
        cls._register(tag, BY_TAG)

    @property
    def actions(self) -> tuple[Action, ...]:
        return ()


class SimpleReply(Notice, tag="Brief"):
    """A reply that needs no detail."""

    why: Literal[
        "no_iteration",
        "thread_only",
        "direct_message",
        "no_iterations",
        "nothing_to_stop",
        "nothing_to_retry",
        "retrying",
        "new_session",
        "bad_session_id",
        "busy",
        "answered_already",
        "too_late",
        "not_allowed",
        "withdrawn",
        "updated",
        "queue_empty",
        "no_backlog",
        "backlog_dropped",
        "no_changes",
        "not_git",
        "voice",
        "sticker",
        "empty",
        "provider_back",
        "host_back",
        "stalled",
    ]


class Help(Notice, tag="Help"):
    why: Literal["bound", "unbound"]
    everyday: tuple[str, ...]
    others: tuple[str, ...]


class Misused(Notice, tag="Misused"):
    """A command was typed wrongly; shows its usage."""

    command: str


# Projects and iterations


class Bound(Notice, tag="Bound"):
    project: str
    path: str
    adopted: int
    moved: int = 0  # iterations that have followed it from a directory that is gone


class Unknown(Notice, tag="Unknown"):
    why: Literal["project", "iteration", "ambiguous", "provider"]
    name: str
    nearest: tuple[str, ...]
    rest_unsent: bool = False
    card: int = 0  # set if a project of this name can be made

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("create_project", self.card),) if self.card else ()


class BindingReceipt(Notice, tag="Receipt"):
    """Tells a thread which iteration, directory and branch it works in."""

    why: Literal["new", "resumed"]
    name: str
    workdir: str
    branch: str
    base: str = ""


@dataclass(frozen=True)
class IterationRow:
    name: str
    state: str
    active_at: float
    place: int | None


class IterationList(Notice, tag="IterationList"):
    project: str
    rows: tuple[IterationRow, ...]


class StillAbandoned(Notice, tag="StillAbandoned"):
    """Refuses a command for an iteration that has been abandoned."""

    lane: int
    name: str

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("bring_back", self.lane),)


class ForkAnnounced(Notice, tag="ForkAnnounced"):
    """Posted in the channel, because a thread is opened on a message there."""

    name: str
    source: str
    title: str
    carried: Incoming  # from the thread that was forked, to be handled in the new one
    left_out: tuple[str, ...] = ()  # private files, large files and nested repositories


class ForkOpened(Notice, tag="ForkOpened"):
    name: str
    place: int


class Reopened(Notice, tag="Reopened"):
    place: int


class Attached(Notice, tag="Attached"):
    session: str


class SessionReset(Notice, tag="SessionReset"):
    why: Literal["idle", "max", "lost", "rejected"]
    detail: str = ""
    unarchives = False


class Archiving(Notice, tag="Archiving"):
    name: str
    idle: float
    unarchives = False


class Switched(Notice, tag="Switched"):
    provider: str
    model: str
    providers: tuple[str, ...]


# Tasks


@dataclass(frozen=True)
class ResultButtons:
    """What can be done with the changes that a task has made."""

    task: int
    can_finish: bool
    has_worktree: bool = False
    can_undo: bool = False

    @property
    def actions(self) -> tuple[Action, ...]:
        return self._offered(changes=True, undo=self.can_undo, finish=self.can_finish)

    @property
    def menu(self) -> tuple[Action, ...]:
        own = self.has_worktree
        return self._offered(
            diff=own, review=own and self.can_finish, fork=own, status=True, abandon=True
        )

    def _offered(self, **verbs: bool) -> tuple[Action, ...]:
        return tuple(Action(f"result_{verb}", self.task) for verb, is_on in verbs.items() if is_on)


class Answer(Notice, tag="Answer"):
    text: str
    chat_task: int | None = None  # set where the request could become an iteration
    result: ResultButtons | None = None
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        if self.result:
            return self.result.actions
        return (Action("promote", self.chat_task),) if self.chat_task else ()


class AnsweredAbove(Notice, tag="AnsweredAbove"):
    """A task is done, and all of its answer was posted earlier."""

    result: ResultButtons | None = None
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return self.result.actions if self.result else ()


class QuestionAsked(Notice, tag="QuestionAsked"):
    question: int
    index: int
    count: int
    clarification: Clarification
    lead: str = ""
    answer: str | None = None  # empty once it no longer matters
    pings = True


class ApprovalAsked(Notice, tag="ApprovalAsked"):
    question: int
    approval: Approval
    verdict: str | None = None  # empty once it no longer matters
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        verbs = offered_verdicts(self.approval)
        return tuple(Action(verb, self.question) for verb in verbs if self.verdict is None)


class Parked(Notice, tag="Parked"):
    why: OutageKind
    provider: str
    message: Annotated[str, stored_as("words")]
    found_by: Literal["health", "probe", "run"]
    retry_at: float  # 0 once the task no longer waits
    lane: int
    is_brief: bool = False  # the user has had the details in another thread
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("retry", self.lane),) if self.retry_at else ()


class HostAway(Notice, tag="HostAway"):
    host: str
    pings = True


class HostSecretWrong(Notice, tag="HostSecretWrong"):
    host: str
    pings = True


class LongOutage(Notice, tag="LongOutage"):
    provider: str
    message: Annotated[str, stored_as("words")]
    seconds: float
    lane: int
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("retry", self.lane),)


class LeftOut(Notice, tag="LeftOut"):
    """What was taken out of the session, because the provider rejects it."""

    why: Literal["attachments", "media", "tool_result", "history"]
    message: Annotated[str, stored_as("words")]


class Held(Notice, tag="Held"):
    why: Literal[
        "account",
        "rejected",
        "missing",
        "too_old",
        "no_key",
        "refused",
        "bare",
        "workspace",
        "setup",
        "sandbox",
        "crashes",
    ]
    detail: str
    lane: int
    provider: str = ""
    found_by: Literal["health", "probe", "run"] = "run"
    fix: Fix = ""
    command: str = ""
    pings = True

    @classmethod
    def of(cls, fault: ProviderDown, lane: int, provider: str) -> Held:
        return cls(
            "account", fault.message, lane, provider, fault.found_by, fault.fix, fault.command
        )

    @property
    def actions(self) -> tuple[Action, ...]:
        verbs = ("retry_setup", "skip_setup") if self.why == "setup" else ("retry",)
        return tuple(Action(verb, self.lane) for verb in verbs)


class FailedOver(Notice, tag="FailedOver"):
    why: Literal["away", "back"]
    source: str
    target: str
    message: Annotated[str, stored_as("words")]


class TaskFailed(Notice, tag="TaskFailed"):
    why: Literal["error", "stalled", "overran", "internal", "rejected"]
    detail: str
    task: int = 0
    result: ResultButtons | None = None
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        can_continue = self.task and self.why != "rejected"  # that request has left the session
        again = (Action("continue_task", self.task),) if can_continue else ()
        return (*again, *(self.result.actions if self.result else ()))


class Interrupted(Notice, tag="Interrupted"):
    tool: str  # the call that was cut off, if one was


class RunLost(Notice, tag="RunLost"):
    host: str
    tool: str


class PluginsMissing(Notice, tag="PluginsMissing"):
    names: tuple[str, ...]


class McpServersFailed(Notice, tag="McpServersFailed"):
    names: tuple[str, ...]


class Stopped(Notice, tag="Stopped"):
    count: int
    result: ResultButtons | None = None

    @property
    def actions(self) -> tuple[Action, ...]:
        return self.result.actions if self.result else ()


class Progress(Notice, tag="Progress"):
    """A task's status message, edited in place."""

    task: int
    state: str
    began: float
    ahead: int = 0  # requests before it in its lane
    blocked_by: str = ""  # the state of the first of them
    tool: str = ""
    todos: tuple[Todo, ...] = ()
    parts: tuple[Todo, ...] = ()
    narration: str = ""
    setup: str = ""  # the command that the tool call is waiting for

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("withdraw" if self.ahead else "stop", self.task),)


class Summary(Notice, tag="Summary"):
    """The final form of a task's status message."""

    state: str
    seconds: float
    files: int | None
    usage: Usage


@dataclass(frozen=True)
class QueueRow:
    task: int
    state: str
    text: str


class QueueList(Notice, tag="QueueList"):
    rows: tuple[QueueRow, ...]
    more: int

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(Action("withdraw", row.task, n) for n, row in enumerate(self.rows[:10], 1))


@dataclass(frozen=True)
class HostState:
    name: str
    state: LinkStatus


class Overview(Notice, tag="Overview"):
    project: str
    name: str
    workdir: str
    session: str | None
    provider: str
    model: str
    state: str  # a key under `word` in the catalogue
    queued: int
    outage: str = ""
    retry_at: float = 0
    elsewhere: tuple[IterationRow, ...] = ()  # in a channel: its iterations that have work in hand
    host: str = ""  # the project's
    hosts: tuple[HostState, ...] = ()
    kept_bytes: int = 0  # of the project's closed worktrees
    claude: str = "claude"  # the command that starts Claude Code on the project's host
    waits: tuple[str, ...] = ()  # what waits for the user here, besides `state`


# Messages and files


class Backlog(Notice, tag="Backlog"):
    """Messages that are kept, and handled only if the user says so."""

    why: Literal["old", "failed", "full"]
    detail: str
    place: int
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("backlog_run", self.place), Action("backlog_drop", self.place))


class FileRefused(Notice, tag="FileRefused"):
    why: Literal["too_large", "gone", "too_large_to_send"]
    name: str
    megabytes: int


class FileSent(Notice, tag="FileSent"):
    name: str
    base64: str
    caption: str = ""


class ThreadProblem(Notice, tag="ThreadTrouble"):
    why: Literal["deleted", "forbidden", "not_opened", "rejected"]
    place: int
    name: str = ""
    detail: str = ""


class StorageFailed(Notice, tag="StorageFailed"):
    detail: str


# Actions in the chat, which are notices so that they keep their place in the outbox's order


class OpenThread(Notice, tag="OpenThread"):
    """Carry `message` into `existing`, or else into a new thread opened on it."""

    message: Incoming
    title: str
    existing: int | None = None
    forked_in: int | None = None  # the thread that gets a link to the new one


class RemoveMessage(Notice, tag="RemoveMessage"):
    """Delete one of the bot's editable messages from the chat."""

    outbox_id: int
    unarchives = False


class ArchiveThread(Notice, tag="ArchiveThread"):
    unarchives = False
