"""A message while it is being handled, and the commands that it may turn out to be."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal

from router.model import grammar
from router.model.messages import Incoming
from router.model.notices import Notice
from router.model.records import Binding, InboxMessage, Lane
from router.runtime.context import AppContext
from router.store.database import Transaction


@dataclass(frozen=True)
class MessageContext:
    app: AppContext
    commands: Sequence[Command]  # of every feature
    entry: InboxMessage
    message: Incoming
    binding: Binding | None  # of the channel
    found_lane: Lane | None  # the thread's iteration, or the channel's chat
    argument: str = ""

    @property
    def lane(self) -> Lane:
        assert self.found_lane
        return self.found_lane

    @property
    def project(self) -> str:
        """An iteration keeps its project when its channel is bound to another."""
        owner = self.found_lane or self.binding
        assert owner
        return owner.project

    @asynccontextmanager
    async def mark_handled(self) -> AsyncIterator[Transaction]:
        """The message's effects, and the fact that it has been handled, in one transaction."""
        async with self.app.store.transaction() as tx:
            await tx.inbox.update(self.entry, state="handled")
            yield tx

    async def reply(self, notice: Notice) -> None:
        async with self.mark_handled() as tx:
            await tx.outbox.add(self.message.place, notice, self.message.user)


@dataclass(frozen=True)
class Command:
    name: str
    words: tuple[str, ...]  # folded; the Chinese one first, the English one last
    handle: Callable[[MessageContext], Awaitable[None]]
    takes: Literal["nothing", "name", "text"] = "nothing"
    needs: Literal["nothing", "project", "lane", "iteration"] = "lane"
    # Where the words could as well begin a request, this says whether they are meant.
    claims: Callable[[MessageContext], Awaitable[bool]] | None = None
    carries_files: bool = False
    everyday: bool = False  # first in the help, and a slash command too
    suggest: Callable[[AppContext, int], Awaitable[list[str]]] | None = (
        None  # names, given the channel
    )


def readings(commands: Iterable[Command], message: Incoming) -> Iterator[tuple[Command, str]]:
    """Each command that the whole of the message could be, with its argument."""
    text = message.text.removeprefix(message.mention)
    for command in commands:
        if message.has_enclosures and not command.carries_files:
            continue
        for word in command.words:
            if (rest := grammar.after(word, text)) is None:
                continue
            if command.takes == "name":
                yield command, rest
            elif grammar.is_blank(rest):
                yield command, ""
            elif command.takes == "text" and re.match(r"[\s/／]|[^\W\d_]", rest):
                yield command, grammar.verbatim(rest)
