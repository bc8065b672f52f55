"""Finds what happened while the bot was not connected. A new connection replays nothing."""

from __future__ import annotations

import logging
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime

import discord

from bot.surfaces.discord import reading
from bot.surfaces.discord.inbound.offline_deletions import is_deleted
from bot.surfaces.discord.rest import LISTING_TIMEOUT_FACTOR, Rest, retry_while_away
from bot.surfaces.discord.surface import SEEN_REACTION
from router.api import BotActivity, ForbiddenError, GoneError, Incoming, Router

log = logging.getLogger(__name__)

OVERLAP = 60_000 << 22  # a minute, in ids: events in different channels may come out of order

Place = discord.TextChannel | discord.VoiceChannel | discord.Thread


async def catch_up(rest: Rest, router: Router, storage_failure_text: str) -> None:
    """Pass the router the messages, edits and deletions that it missed.

    `storage_failure_text` is the start of the one message that is posted without the outbox.
    """
    began = current_id()
    scope = await router.catch_up_scope(began, OVERLAP)
    since, bound = scope.since, scope.bound
    missed: list[Incoming] = []
    newest, traces = 0, BotActivity()
    for place in await _places(rest, since, bound):
        waiting = scope.waiting.get(place.id, [])
        newest = max(newest, place.last_message_id or 0)
        if (place.last_message_id or 0) <= since and not waiting:
            continue
        history = await _history(rest, place, min([since + 1, *waiting]))
        if history is None:
            if {place.id, getattr(place, "parent_id", None)} & bound:
                log.warning("Cannot catch up in #%s. Give the bot Read Message History.", place)
            continue
        found = {
            m.id: reading.incoming(rest, m, place)
            for m in history
            if reading.is_from_allowed_user(rest, m)
        }
        missed += (message for message in found.values() if message.id > since)
        new = [message for message in history if message.id > since]
        traces.acknowledged += (found[m.id] for m in new if m.id in found and _has_seen_reaction(m))
        traces.posts[place.id] = {
            m.id: m.content for m in new if _is_from_outbox(rest, m, storage_failure_text)
        }
        for message_id in waiting:
            if message_id in found:
                await router.amend(place.id, message_id, found[message_id].text)
            elif await is_deleted(rest, place.id, message_id):
                await router.amend(place.id, message_id, None)
    missed.sort(key=lambda message: message.id)
    await router.check_history(missed, traces)
    # Take the lower: the local clock may be ahead, and messages may arrive during the listing.
    await router.receive(*missed, cursor=min(began, newest))


def _has_seen_reaction(message: discord.Message) -> bool:
    return any(reaction.me and reaction.emoji == SEEN_REACTION for reaction in message.reactions)


def _is_from_outbox(rest: Rest, message: discord.Message, storage_failure_text: str) -> bool:
    """Whether it surely came from the outbox, unlike the code span that echoes a slash command."""
    is_from_bot = message.author.id == rest.me and message.type is discord.MessageType.default
    is_reply = message.flags.ephemeral or re.fullmatch("`.*`", message.content)
    return is_from_bot and not is_reply and not message.content.startswith(storage_failure_text)


async def _places(rest: Rest, since: int, bound: set[int]) -> list[Place]:
    """Every channel and thread that may have a message after `since`."""
    places: list[Place] = []
    async with rest.call() as client:
        guilds = [guild async for guild in client.fetch_guilds(limit=None, with_counts=False)]
    for listed in guilds:
        async with rest.call(3) as client:
            guild = await client.fetch_guild(listed.id)  # with its roles, including the bot's
            channels, active = await guild.fetch_channels(), await guild.active_threads()
        places += active
        for channel in channels:
            if isinstance(channel, discord.TextChannel | discord.VoiceChannel):
                places.append(channel)
            if not isinstance(channel, discord.TextChannel | discord.ForumChannel):
                continue
            if channel.id in bound or (channel.last_message_id or 0) > since:
                places += await _archived_threads(
                    rest, channel, discord.utils.snowflake_time(since)
                )
    return list({place.id: place for place in places}.values())


@retry_while_away
async def _archived_threads(
    rest: Rest, channel: discord.TextChannel | discord.ForumChannel, since: datetime
) -> list[discord.Thread]:
    listings: list[AsyncIterator[discord.Thread]] = [channel.archived_threads(limit=None)]
    if isinstance(channel, discord.TextChannel):
        listings.append(channel.archived_threads(limit=None, private=True))
    threads = []
    for listing in listings:
        with suppress(ForbiddenError, GoneError):
            async with rest.call(LISTING_TIMEOUT_FACTOR):
                async for thread in listing:  # the last archived first
                    if thread.archive_timestamp < since:
                        break
                    threads.append(thread)
    return threads


@retry_while_away
async def _history(rest: Rest, place: Place, first: int) -> list[discord.Message] | None:
    """The messages from id `first` on, newest first. None if nothing at all can be read."""
    found, is_readable = [], False
    with suppress(ForbiddenError, GoneError):
        async with rest.call(LISTING_TIMEOUT_FACTOR):
            async for message in place.history(limit=None):  # the newest first
                is_readable = True
                if message.id < first:
                    break
                found.append(message)
    return found if is_readable else None


def current_id() -> int:
    """The id that Discord would give a message sent now."""
    return discord.utils.time_snowflake(discord.utils.utcnow())
