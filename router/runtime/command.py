"""Chat commands, and the context that a handler gets for one message."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Literal

from relay.masking import HIDDEN, Mask
from router.model import grammar
from router.model.messages import Incoming
from router.model.notices import Notice
from router.model.records import Binding, InboxMessage, Lane
from router.runtime.context import AppContext
from router.store.database import Transaction

# One run of a command that a schedule has prepared. It gets the lane, the place and the user.
ScheduledRun = Callable[[Transaction, Lane, int, int], Awaitable[None]]


@dataclass(frozen=True)
class MessageContext:
    """One incoming message, with the project and lane that it was sent in."""

    app: AppContext
    commands: Sequence[Command]  # of every feature
    inbox_message: InboxMessage
    message: Incoming
    binding: Binding | None  # of the channel
    found_lane: Lane | None  # the thread's iteration, or the channel's chat
    argument: str = ""  # the text after the command's words

    @property
    def lane(self) -> Lane:
        """The lane, for a command that declares that it needs one."""
        assert self.found_lane
        return self.found_lane

    @property
    def project(self) -> str:
        """The project's name. An iteration keeps its project if its channel is rebound."""
        owner = self.found_lane or self.binding
        assert owner
        return owner.project

    @asynccontextmanager
    async def mark_handled(self) -> AsyncIterator[Transaction]:
        """A transaction for the message's effects, which also marks it as handled."""
        async with self.app.store.transaction() as tx:
            await tx.inbox.update(self.inbox_message, state="handled")
            yield tx

    async def reply(self, notice: Notice) -> None:
        """Answer with a notice, and mark the message as handled."""
        async with self.mark_handled() as tx:
            await tx.outbox.add(self.message.place, notice, self.message.user)


@dataclass(frozen=True)
class Command:
    """A chat command: the words that invoke it, and its handler."""

    name: str
    words: tuple[str, ...]  # case-folded; the Chinese one first, the English one last
    handle: Callable[[MessageContext], Awaitable[None]]
    takes: Literal["nothing", "name", "text"] = "nothing"
    needs: Literal["nothing", "project", "lane", "iteration"] = "lane"
    # For words that could also begin an ordinary request: whether the command is meant.
    claims: Callable[[MessageContext], Awaitable[bool]] | None = None
    carries_files: bool = False
    # Whether `stop` withdraws it while it waits. It always does one that needs an iteration.
    starts_work: bool = False
    everyday: bool = False  # offered as a slash command
    # Given a channel, the names to autocomplete its argument with.
    suggest: Callable[[AppContext, int], Awaitable[list[str]]] | None = None
    # Whether an argument has a secret, and so must not be stored. It is asked of `HIDDEN` too.
    holds_secret: Callable[[str, Mask], bool] | None = None


async def is_users_own(ctx: MessageContext) -> bool:
    """The `claims` of a command that changes a setting.

    A carried message is a request that the router has moved or written, perhaps for Claude.
    """
    return ctx.message.origin != "carried"


def matching_commands(
    commands: Iterable[Command], message: Incoming
) -> Iterator[tuple[Command, str]]:
    """Each command that matches the whole message, with its argument."""
    text = message.text.removeprefix(message.mention)
    for command in commands:
        if message.has_files_or_forwards and not command.carries_files:
            continue
        for word in command.words:
            if (rest := grammar.after(word, text)) is None:
                continue
            if command.takes == "name":
                yield command, rest
            elif grammar.is_blank(rest):
                yield command, ""
            elif command.takes == "text" and re.match(r"[\s/／]|[^\W\d_]", rest):
                yield command, grammar.strip_separator(rest)


def without_secret(commands: Iterable[Command], message: Incoming, mask: Mask) -> Incoming:
    """The message to store. A command whose argument holds a secret loses all of that."""
    text = message.text.removeprefix(message.mention)
    for command in commands:
        if command.holds_secret is None:
            continue
        for word in command.words:
            if (argument := grammar.after(word, text)) and command.holds_secret(argument, mask):
                return replace(message, text=f"{message.mention}{word} {HIDDEN}")
    return message
