"""Gathers what came with a request: files, a long paste, and the messages that it points at."""

from __future__ import annotations

from contextlib import suppress

from relay.runs import Prompt
from router.execution import prompts
from router.model.messages import Incoming, Quote
from router.model.notices import FileRefused, Notice, SimpleReply
from router.model.records import Lane
from router.model.surface import ForbiddenError, GoneError
from router.runtime.context import AppContext

MAX_FILE_MB = 25
MAX_PASTE = 1024 * 1024  # bytes; a longer one is passed on as a file
PASTE = "message.txt"  # what Discord makes of a text that is too long for a message


async def compose(
    app: AppContext, lane: Lane, message: Incoming, text: str
) -> tuple[Prompt, list[Notice]]:
    """The prompt, and notices of whatever could not be put in it."""
    quotes = (*await _starter(app, lane, message), *message.quotes)
    context = [prompts.quoted(quote) for quote in quotes]
    refusals: list[Notice] = [SimpleReply(message.unsupported)] if message.unsupported else []
    files = []
    for attachment in (*message.attachments, *(a for quote in quotes for a in quote.attachments)):
        data = None
        too_large = attachment.size > MAX_FILE_MB * 1024 * 1024
        if not too_large:
            with suppress(GoneError, ForbiddenError):
                data = await app.surface.download(attachment)
        if data is None:
            why = FileRefused("too_large" if too_large else "gone", attachment.name, MAX_FILE_MB)
            refusals.append(why)
            context.append(prompts.missing_file(why))
        elif attachment in message.attachments and (paste := _paste(attachment.name, data)):
            if text.strip():
                context.append(prompts.pasted(paste))
            else:
                text = paste
        else:
            files.append(
                await app.host_of(lane.project).put_file(lane.workspace, attachment.name, data)
            )
            context.append(prompts.attached(files[-1], attachment in message.attachments))
    return Prompt(text, tuple(context), tuple(files)), refusals


async def _starter(app: AppContext, lane: Lane, message: Incoming) -> tuple[Quote, ...]:
    """The message that the thread was opened on, for an iteration's first request only."""
    if lane.is_chat or message.origin != "typed":
        return ()
    async with app.store.transaction() as tx:
        if await tx.tasks.has_request(lane.id):
            return ()
    starter = await app.surface.starter(message)
    return (starter,) if starter else ()


def has_paste(message: Incoming) -> bool:
    return any(attachment.name == PASTE for attachment in message.attachments)


def _paste(name: str, data: bytes) -> str | None:
    if name == PASTE and len(data) <= MAX_PASTE:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    return None
