"""Notices about messages, files and threads, and actions in the chat."""

from __future__ import annotations

from typing import Literal

from router.model.messages import Action, Incoming
from router.model.notices.base import Notice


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
    page: str = ""  # the path that a screenshot shows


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
