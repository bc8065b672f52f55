"""Makes the web address of a channel or a thread, which needs the id of its server."""

from __future__ import annotations

from collections.abc import Iterable

import discord


class ThreadLinks:
    """Discord lists every channel when the bot connects. They are remembered through an outage."""

    def __init__(self) -> None:
        self._servers: dict[int, int] = {}  # by channel

    def learn(self, channels: Iterable[discord.abc.GuildChannel]) -> None:
        self._servers.update({channel.id: channel.guild.id for channel in channels})

    def __call__(self, channel: int, place: int) -> str:
        """The address of `channel` or of a thread in it. Empty if the channel is not known."""
        server = self._servers.get(channel)
        return f"https://discord.com/channels/{server}/{place}" if server else ""
