"""What the user is told about a new project, and about sessions that were begun in a terminal."""

from __future__ import annotations

from typing import Literal

from relay.starting.results import TerminalSession, UncommittedWork
from router.model.messages import Action
from router.model.notices import Notice


class NewProjectAsked(Notice, tag="NewProjectAsked"):
    """Asks whether `new project` in a bound channel is the command or a request."""

    card: int
    name: str
    url: str
    current: str  # the project that the channel has now
    state: Literal["open", "confirmed", "sent"] = "open"

    @property
    def actions(self) -> tuple[Action, ...]:
        verbs = ("create_project", "send_as_request") if self.state == "open" else ()
        return tuple(Action(verb, self.card) for verb in verbs)


class NewProjectNews(Notice, tag="NewProjectNews"):
    why: Literal["cloning", "created", "cloned", "no_submodules"]
    name: str
    detail: str = ""


class NewProjectRefused(Notice, tag="NewProjectRefused"):
    why: Literal[
        "bad_name", "bad_url", "credential", "no_root", "no_identity", "needs_login", "clone_failed"
    ]
    detail: str = ""
    card: int = 0  # set if trying again may help

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("retry_project", self.card),) if self.card else ()


class ProjectExists(Notice, tag="ProjectExists"):
    name: str
    path: str
    card: int = 0  # set if it can be bound

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("bind_existing", self.card),) if self.card else ()


class SessionMenu(Notice, tag="SessionMenu"):
    card: int
    sessions: tuple[TerminalSession, ...]

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(Action("attach_session", self.card, n) for n in range(len(self.sessions)))


class CopyOffered(Notice, tag="CopyOffered"):
    """Offers to copy an attached session's uncommitted work into the iteration."""

    work: UncommittedWork

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action.for_command("copy_work"),)


class CopyEnded(Notice, tag="CopyEnded"):
    why: Literal["copied", "nothing", "conflict", "in_place", "busy", "unread"]
    count: int = 0
    files: tuple[str, ...] = ()  # those that were left out, or that conflict
    branch: str = ""  # that the work was done on, if it has commits that the iteration lacks
    detail: str = ""

    @property
    def actions(self) -> tuple[Action, ...]:
        can_retry = self.why in ("conflict", "busy", "unread")
        return (Action.for_command("copy_work"),) if can_retry else ()
