"""Works out whether everyone who can read one channel can read another.

The bot cannot list a server's members, so it compares the channels' permissions. Where they do not
settle the question, the answer is no.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import discord

from bot.surfaces.discord.rest import Rest


@dataclass(frozen=True)
class Readers:
    """Who may view a channel. The ids are those of roles and members."""

    is_public: bool
    allowed: frozenset[int] = frozenset()
    denied: frozenset[int] = frozenset()

    def include(self, others: Readers) -> bool:
        if self == others:
            return True
        if self.denied:
            return False
        return self.is_public or (not others.is_public and others.allowed <= self.allowed)


async def readable_from(rest: Rest, here: int, channels: Collection[int]) -> set[int]:
    """Those of `channels` that every reader of `here` can read. None is in another server."""
    async with rest.call() as client:
        channel = await client.fetch_channel(here)
        assert not isinstance(channel, discord.abc.PrivateChannel)
        guild = await client.fetch_guild(channel.guild.id)
        readers = {one.id: _readers(one, rest.me) for one in await guild.fetch_channels()}
    if here not in readers:
        return set()
    return {one for one in channels if one in readers and readers[one].include(readers[here])}


def _readers(channel: discord.abc.GuildChannel, bot: int) -> Readers:
    everyone = channel.guild.default_role
    views = {
        target.id: rule.view_channel
        for target, rule in channel.overwrites.items()
        if rule.view_channel is not None and target.id != bot
    }
    default = views.pop(everyone.id, None)
    if default is None and not everyone.permissions.view_channel:
        # Then the server's roles decide, except where the channel overrules them.
        views = {r.id: True for r in channel.guild.roles if r.permissions.view_channel} | views
    return Readers(
        everyone.permissions.view_channel if default is None else default,
        frozenset(target for target, may in views.items() if may),
        frozenset(target for target, may in views.items() if not may),
    )
