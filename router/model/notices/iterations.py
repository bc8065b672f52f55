"""Notices about projects, iterations and their sessions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.model.messages import Action, Incoming
from router.model.notices.base import Notice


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
    card: int = 0  # set if `name` is empty, or a project of this name can be made

    @property
    def actions(self) -> tuple[Action, ...]:
        if not self.card:
            return ()
        nearest = (Action("bind_existing", self.card, n) for n in range(len(self.nearest)))
        return (*nearest, Action("create_project", self.card)) if self.name else tuple(nearest)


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


@dataclass(frozen=True)
class IterationChoice:
    lane: int
    name: str


class IterationList(Notice, tag="IterationList"):
    project: str
    rows: tuple[IterationRow, ...]
    offered: tuple[IterationChoice, ...] = ()  # in the menu

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(Action("resume", one.lane) for one in self.offered)


class ResumeAnnounced(Notice, tag="ResumeAnnounced"):
    """Stands for a press in the channel, since a new thread needs a message to be opened on."""

    name: str
    carried: Incoming  # to be handled in the iteration's thread
    existing: int | None  # that thread, if there is one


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
