"""Finds messages and threads deleted while the bot was offline, which Discord never reports."""

from __future__ import annotations

from contextlib import suppress

import discord

from bot.surfaces.discord.rest import (
    LISTING_TIMEOUT_FACTOR,
    UNKNOWN_MESSAGE,
    Rest,
    retry_while_away,
)
from router.api import ForbiddenError, GoneError, Router

MAX_MESSAGES, MAX_PLACES, MAX_THREADS = 200, 20, 100  # the latest
MAX_READ = 1000  # of one place's messages, the bot's included


async def find(rest: Rest, router: Router) -> None:
    """Tell the router of each recent message and each active thread that no longer exists."""
    places = await router.recent_message_ids(MAX_MESSAGES)
    for place, stored in list(places.items())[:MAX_PLACES]:
        with suppress(ForbiddenError, GoneError):
            for message in await _missing_from_history(rest, place, stored):
                if await is_deleted(rest, place, message):
                    await router.amend(place, message, None)
    for thread in await router.active_threads(MAX_THREADS):
        try:
            await _look_up(rest, thread)
        except GoneError:
            await router.thread_deleted(thread)
        except ForbiddenError:
            continue  # it is there, and the permission may be given back


@retry_while_away
async def _look_up(rest: Rest, thread: int) -> None:
    async with rest.call() as client:
        await client.fetch_channel(thread)


@retry_while_away
async def _missing_from_history(rest: Rest, place: int, stored: set[int]) -> list[int]:
    """The `stored` ids that the history lacks, as far back as it was read."""
    async with rest.call(LISTING_TIMEOUT_FACTOR) as client:
        history = client.get_partial_messageable(place).history(
            limit=MAX_READ, after=discord.Object(min(stored) - 1), oldest_first=False
        )
        listed = {message.id async for message in history}
    oldest_read = min(listed) if len(listed) >= MAX_READ else 0
    return sorted(message for message in stored - listed if message > oldest_read)


@retry_while_away
async def is_deleted(rest: Rest, place: int, message: int) -> bool:
    """Fetch the message itself, since a history may be cut short or unreadable."""
    async with rest.call() as client:
        try:
            await client.get_partial_messageable(place).fetch_message(message)
        except discord.NotFound as error:
            return error.code == UNKNOWN_MESSAGE  # a deleted thread erases none of its messages
        except discord.Forbidden:
            return False
    return False
