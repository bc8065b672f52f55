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
    """The surface is unreachable. Retry later; the call may have taken effect."""


class GoneError(SurfaceError):
    """The place or the message has been deleted."""


class ForbiddenError(SurfaceError):
    """A permission is missing."""


class ForumError(SurfaceError):
    """The place holds only threads, and takes no message itself."""


class RejectedError(SurfaceError):
    """The surface refuses this content, and a retry will not help."""


@dataclass(frozen=True)
class Sent:
    message_id: int | None  # None if there was nothing to post
    is_last: bool


class Surface(Protocol):
    max_file: int  # bytes

    async def send(self, outgoing: OutboxMessage, unsure_after: int | None) -> Sent:
        """Post the message's next part.

        With `unsure_after`, an earlier try may have been posted, with a higher id than that.
        """

    async def edit(self, outgoing: OutboxMessage) -> int:
        """Show the message's revised notice, and return the id of the message that now shows it."""

    async def audience(self) -> Collection[int]:
        """The ids of the allowed users. It waits until they are known."""

    async def readable_from(self, here: int, channels: Collection[int]) -> Collection[int]:
        """Those of `channels` that everyone who can read the channel `here` can read too."""

    async def acknowledge(self, message: Incoming) -> None:
        """Show that the message arrived. It never fails, waits or retries."""

    async def open_thread(self, on: Incoming, title: str, existing: int | None) -> int:
        """Return `existing` if that thread is still there, else open one on the message."""

    async def notice_thread(self, forum: int) -> int:
        """The thread that takes a forum's own notices. It is opened if there is none."""

    async def remove(self, outgoing: OutboxMessage) -> None:
        """Delete a delivered message. Of a long one, that is the last part."""

    async def archive(self, thread: int) -> None: ...

    async def starter(self, message: Incoming) -> Quote | None:
        """The earlier message that this one's thread was opened on."""

    async def download(self, attachment: Attachment) -> bytes: ...
