"""Notices about a task: its progress, its questions and how it ended."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from relay.host import LinkStatus
from relay.runs import Approval, Clarification, Todo, Usage
from router.model.messages import Action
from router.model.notices.base import Notice
from router.model.notices.iterations import IterationRow
from router.model.verdicts import offered_verdicts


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


class TaskFailed(Notice, tag="TaskFailed"):
    why: Literal["error", "stalled", "overran", "killed", "internal", "rejected"]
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
