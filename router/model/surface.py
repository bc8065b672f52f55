"""What the router needs from a place where people are, such as Discord or a terminal."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from router.model.messages import Attachment, Incoming, Quote
from router.model.records import OutboxMessage


class SurfaceError(Exception):
    pass


class AwayError(SurfaceError):
    """It may work later, and it may have worked this time."""


class GoneError(SurfaceError):
    """The place or the message has been deleted."""


class ForbiddenError(SurfaceError):
    """A permission is missing."""


class ForumError(SurfaceError):
    """The place holds only threads, and takes no message itself."""


class RejectedError(SurfaceError):
    """This particular thing will never be accepted."""


@dataclass(frozen=True)
class Sent:
    message_id: int | None  # None if there was nothing to post
    is_last: bool


class Surface(Protocol):
    max_file: int  # bytes

    async def send(self, letter: OutboxMessage, unsure_after: int | None) -> Sent:
        """Post the letter's next part.

        With `unsure_after`, an earlier try may have landed, and if so it has a higher id than that.
        """

    async def edit(self, letter: OutboxMessage) -> int:
        """Show the letter's revised notice, and return the id of the message that now shows it."""

    async def audience(self) -> Collection[int]:
        """The users who are heard. It waits until that is known."""

    async def acknowledge(self, message: Incoming) -> None:
        """A sign of life. It is not worth a retry, so it neither fails nor waits."""

    async def open_thread(self, on: Incoming, title: str, existing: int | None) -> int:
        """`existing` if that thread is still there, else the one on this message."""

    async def notice_thread(self, forum: int) -> int:
        """The thread that takes a forum's own notices. It is opened if there is none."""

    async def archive(self, thread: int) -> None: ...

    async def starter(self, message: Incoming) -> Quote | None:
        """The earlier message that this one's thread was opened on."""

    async def download(self, attachment: Attachment) -> bytes: ...
