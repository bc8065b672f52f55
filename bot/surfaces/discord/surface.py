"""Discord as the router's surface: posts once, edits, opens threads and fetches files."""

from __future__ import annotations

import hashlib
import io
import logging
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import discord
from anyio.abc import TaskGroup

from bot.render import markdown
from bot.render.catalogue import Markup
from bot.render.messages import File, RenderedMessage
from bot.render.renderer import Renderer
from bot.surfaces.discord import forums, readers, reading
from bot.surfaces.discord.formatting import controls, dialect
from bot.surfaces.discord.rest import UNKNOWN_MESSAGE, Rest, retry_while_away
from router.api import (
    Attachment,
    ForbiddenError,
    GoneError,
    Incoming,
    OutboxMessage,
    Quote,
    RejectedError,
    Sent,
    SurfaceError,
)

log = logging.getLogger(__name__)

MARKUP = Markup(markdown.plain, "<#{}>".format, "<t:{:.0f}:R>".format)
SEEN_REACTION = "👀"
PART_LENGTH = 1600  # of the 2000 allowed; the rest is for a footer, a mention and a remark
MAX_PARTS = 8  # of a longer text, the first and the last are posted, and the whole as a file
FILE_TIMEOUT_FACTOR = 6
CLOCK_SKEW = 600
TOO_MANY_EDITS, HAS_THREAD = 30046, 160004


class DiscordSurface:
    max_file = 10 * 1024 * 1024

    def __init__(self, rest: Rest, render: Renderer, tasks: TaskGroup) -> None:
        self._rest, self._render, self._tasks = rest, render, tasks

    async def send(self, outgoing: OutboxMessage, unsure_after: int | None) -> Sent:
        """Post the message's next part.

        With `unsure_after`, an earlier attempt may have succeeded, so the history after that id is
        searched first.
        """
        if not outgoing.notice.unarchives and await self._is_archived(outgoing.place):
            return Sent(None, is_last=True)
        rendered = self._render(outgoing.notice)
        parts = _parts(rendered.text)
        index = min(outgoing.parts_sent, len(parts) - 1)
        skips_to_end = index == 1 and len(parts) > MAX_PARTS
        if skips_to_end and (sent := await self._send_ending(outgoing, rendered, unsure_after)):
            return sent
        is_last, remarks = index == len(parts) - 1, []
        if unsure_after is not None:
            posted_id, is_certain = await self._find_earlier_post(
                outgoing, parts[index], unsure_after
            )
            if posted_id:
                return Sent(posted_id, is_last)
            if not is_certain:
                remarks.append(self._render.translate("delivery.maybe_repeated"))
        # Only the last part pings, and carries the footer, the controls and the files.
        shown, user = (rendered, outgoing.user) if is_last else (RenderedMessage(""), None)
        content = "\n".join([_content(parts[index], shown, user), *remarks])
        nonce = _nonce(outgoing, index)
        if shown.files and all(len(file.data) <= self.max_file for file in shown.files):
            with suppress(ForbiddenError, RejectedError):  # if so, post the text alone
                return Sent(await self._post(outgoing, content, shown, nonce, shown.files), is_last)
        for file in shown.files:
            content += "\n" + self._render.translate("delivery.not_attached", name=file.name[:100])
        try:
            return Sent(await self._post(outgoing, content, shown, nonce), is_last)
        except RejectedError:  # as by a server's word filter
            plain = RenderedMessage(shown.text)  # without controls, whose labels may be the cause
            file = File("message.md", parts[index].encode(errors="replace"))
            with suppress(ForbiddenError):
                explanation = _content(self._render.translate("delivery.as_file"), plain, user)
                return Sent(await self._post(outgoing, explanation, plain, nonce, (file,)), is_last)
            raise

    async def _send_ending(
        self, outgoing: OutboxMessage, rendered: RenderedMessage, unsure_after: int | None
    ) -> Sent | None:
        """Post a very long text's last part, with all of it as a file. None if the file fails."""
        whole = File("message.md", rendered.text.encode(errors="replace"))
        files = rendered.files if any(f.name.endswith(".md") for f in rendered.files) else (whole,)
        text = self._ending(rendered)
        if unsure_after is not None:
            posted_id, _ = await self._find_earlier_post(outgoing, text, unsure_after)
            if posted_id:
                return Sent(posted_id, is_last=True)
        if all(len(file.data) <= self.max_file for file in files):
            with suppress(ForbiddenError, RejectedError):
                content, nonce = _content(text, rendered, outgoing.user), _nonce(outgoing, -1)
                return Sent(
                    await self._post(outgoing, content, rendered, nonce, files), is_last=True
                )
        return None

    def _ending(self, rendered: RenderedMessage) -> str:
        return f"{self._render.translate('delivery.middle_left_out')}\n{_parts(rendered.text)[-1]}"

    async def edit(self, outgoing: OutboxMessage) -> int:
        """Edit the last part and return its id. Past Discord's edit limit, post it anew."""
        assert outgoing.revised and outgoing.message_id
        rendered = self._render(outgoing.revised)
        parts = _parts(rendered.text)
        is_shortened = len(parts) > MAX_PARTS > outgoing.parts_sent > 1
        content = _content(
            self._ending(rendered) if is_shortened else parts[-1], rendered, outgoing.user
        )
        async with self._rest.call() as client:
            place = client.get_partial_messageable(outgoing.place)
            old = place.get_partial_message(outgoing.message_id)
            view = controls.view(rendered.controls, outgoing.generation)
            try:
                return (await old.edit(content=content, view=view)).id
            except discord.HTTPException as error:
                if error.code != TOO_MANY_EDITS:
                    raise
            new = await place.send(content, view=view, nonce=_nonce(outgoing, outgoing.message_id))
            with suppress(discord.NotFound):
                await old.delete()
            return new.id

    async def remove(self, outgoing: OutboxMessage) -> None:
        assert outgoing.message_id
        async with self._rest.call() as client:
            await client.http.delete_message(outgoing.place, outgoing.message_id)

    async def audience(self) -> frozenset[int]:
        await self._rest.ready()
        return self._rest.allowed

    @retry_while_away
    async def readable_from(self, here: int, channels: Collection[int]) -> Collection[int]:
        return await readers.readable_from(self._rest, here, channels)

    async def acknowledge(self, message: Incoming) -> None:
        if message.origin == "typed":
            self._tasks.start_soon(self._react, message)

    async def open_thread(self, on: Incoming, title: str, existing: int | None) -> int:
        if existing:
            with suppress(GoneError):
                await self._is_archived(existing)  # only to learn whether it still exists
                return existing
        if on.in_thread:  # only a forum's notices are, and no thread can be opened inside another
            text = self._render.translate("forum.fork")
            return await forums.post_for(
                self._rest, on.channel, on.id, markdown.clip(title, 100), text
            )
        async with self._rest.call() as client:
            try:
                await client.http.start_thread_with_message(
                    on.place, on.id, name=markdown.clip(title, 100), auto_archive_duration=10080
                )
            except discord.HTTPException as error:
                if error.code != HAS_THREAD:
                    raise
        return on.id  # a thread has the id of the message that it was opened on

    async def notice_thread(self, forum: int) -> int:
        translate = self._render.translate
        return await forums.notice_post(
            self._rest, forum, translate("forum.title"), translate("forum.text")
        )

    async def archive(self, thread: int) -> None:
        async with self._rest.call() as client:
            found = await client.fetch_channel(thread)
            if isinstance(found, discord.Thread) and not found.archived:
                await found.edit(archived=True)

    @retry_while_away
    async def starter(self, message: Incoming) -> Quote | None:
        with suppress(GoneError, ForbiddenError, RejectedError):
            found = await self._fetch(message.channel, message.place)
            # A thread has a title only if an allowed user opened it, and so quoted its message.
            may_quote = message.title or reading.is_bot_or_allowed(self._rest, found.author.id)
            if found.type in reading.AUTHORED_TYPES and may_quote:
                return reading.quote(self._rest, "starter", found)
        return None

    @retry_while_away
    async def download(self, attachment: Attachment) -> bytes:
        with suppress(GoneError, ForbiddenError):
            async with self._rest.call(FILE_TIMEOUT_FACTOR) as client:
                return await client.http.get_from_cdn(attachment.url)
        # A URL expires, and its message then has a new one.
        message = await self._fetch(attachment.place, attachment.message)
        for file in next(iter(message.message_snapshots), message).attachments:
            if file.id == attachment.id:
                async with self._rest.call(FILE_TIMEOUT_FACTOR):
                    return await file.read()
        raise GoneError(attachment.name)

    async def _post(
        self,
        outgoing: OutboxMessage,
        content: str,
        rendered: RenderedMessage,
        nonce: str,
        files: tuple[File, ...] = (),
    ) -> int | None:
        """Returns the new message's id, or None if it was already posted and then deleted."""
        pinged = [discord.Object(outgoing.user)] if outgoing.user and rendered.text else []
        mentions = discord.AllowedMentions(everyone=False, roles=False, users=pinged)
        async with self._rest.call(FILE_TIMEOUT_FACTOR if files else 1) as client:
            try:
                message = await client.get_partial_messageable(outgoing.place).send(
                    content,
                    nonce=nonce,
                    view=controls.view(rendered.controls, outgoing.generation),
                    files=[discord.File(io.BytesIO(file.data), file.name) for file in files],
                    allowed_mentions=mentions,
                    suppress_embeds=True,
                )
            except discord.NotFound as error:
                if error.code != UNKNOWN_MESSAGE:
                    raise
                return None  # an earlier attempt posted with this nonce, and the user deleted it
        return message.id

    async def _find_earlier_post(
        self, outgoing: OutboxMessage, text: str, after: int
    ) -> tuple[int | None, bool]:
        """The id of an earlier attempt's post, if any, and whether the history was readable."""
        earliest = datetime.fromtimestamp(outgoing.created - CLOCK_SKEW, UTC)
        after, is_readable = after or discord.utils.time_snowflake(earliest), False
        with suppress(ForbiddenError):
            async with self._rest.call() as client:
                async for seen in client.get_partial_messageable(outgoing.place).history(
                    limit=None
                ):
                    is_readable = True
                    if seen.id <= after:
                        break
                    is_same = _without_spaces(seen.content).startswith(_without_spaces(text))
                    if is_same and seen.author.id == self._rest.me:
                        return seen.id, True
        return None, is_readable

    async def _is_archived(self, place: int) -> bool:
        async with self._rest.call() as client:
            found = await client.fetch_channel(place)
        return isinstance(found, discord.Thread) and found.archived

    async def _fetch(self, place: int, message: int) -> discord.Message:
        async with self._rest.call() as client:
            return await client.get_partial_messageable(place).fetch_message(message)

    async def _react(self, message: Incoming) -> None:
        try:
            async with self._rest.call() as client:
                place = client.get_partial_messageable(message.place)
                await place.get_partial_message(message.id).add_reaction(SEEN_REACTION)
        except SurfaceError as error:
            log.debug("no reaction on %s: %s", message.id, error)
        except Exception:
            log.exception("no reaction on %s", message.id)


@lru_cache(maxsize=16)
def _parts(text: str) -> list[str]:
    return markdown.split(dialect.to_discord(text), PART_LENGTH) or ["…"]


def _content(part: str, rendered: RenderedMessage, user: int | None) -> str:
    """A post's text: the part, the footer, and a mention of `user`."""
    return "\n".join(filter(None, (part, rendered.footer, f"-# <@{user}>" if user else "")))


def _nonce(outgoing: OutboxMessage, part: int) -> str:
    """The same for every try, so that Discord drops a repeat that comes within minutes."""
    return hashlib.sha256(f"{outgoing.created}/{outgoing.id}/{part}".encode()).hexdigest()[:24]


def _without_spaces(text: str) -> str:
    return "".join(text.split())
