"""What a user sends: messages, and presses of buttons."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Attachment:
    id: int
    name: str
    size: int
    url: str
    place: int  # the message that carries it, from which an expired URL is renewed
    message: int


@dataclass(frozen=True)
class Voice:
    """A voice note's recording."""

    audio: Attachment
    seconds: float


@dataclass(frozen=True)
class Quote:
    """Another message that this one refers to, such as by a reply or a forward."""

    how: Literal["reply", "forward", "starter", "chat"]
    author: Literal["user", "bot", "other"]
    text: str
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True)
class Incoming:
    """A message from an allowed user. Ids grow with time, across all places."""

    id: int
    place: int  # a thread, or the channel itself
    channel: int
    user: int
    text: str
    sent_at: float
    title: str = ""  # the thread's
    mention: str = ""  # how the bot is mentioned at the start of `text`, if it is
    attachments: tuple[Attachment, ...] = ()
    quotes: tuple[Quote, ...] = ()
    unsupported: Literal["voice", "sticker"] | None = None
    # carried: from the channel to a thread. button: a press, of which the chat shows no message.
    origin: Literal["typed", "slash", "carried", "button"] = "typed"
    voice: Voice | None = None  # `text` is empty until the user confirms the transcript

    @property
    def in_thread(self) -> bool:
        return self.place != self.channel

    @property
    def has_files_or_forwards(self) -> bool:
        return bool(self.attachments) or any(quote.how == "forward" for quote in self.quotes)


@dataclass(frozen=True)
class Action:
    """What a button does. It holds all that is needed to do it after a restart."""

    verb: str
    ref: int
    index: int = 0

    @classmethod
    def for_command(cls, name: str) -> Action:
        """Runs the command of that name with no argument, in the place where it is pressed."""
        return cls(f"run_{name}", 0)


@dataclass(frozen=True)
class Press:
    action: Action
    place: int
    user: int
    choices: tuple[int, ...] = ()  # the options picked
    text: str = ""  # what was written in a form
    generation: int | None = None  # of the message that has the button; see `OutboxMessage`
    # As in `Incoming`, for a press that runs a command.
    id: int = 0
    channel: int = 0
    title: str = ""
