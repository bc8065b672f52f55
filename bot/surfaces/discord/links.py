"""Makes the web address of a channel or a thread, which needs the id of its server."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import discord

from relay import atomic

log = logging.getLogger(__name__)


class ThreadLinks:
    """Discord lists every channel when the bot connects. A file keeps them for the next start."""

    def __init__(self, state_dir: Path) -> None:
        self._file = state_dir / "channels"  # a line for each: SERVER/CHANNEL
        self._servers: dict[int, int] = {}  # by channel
        with suppress(OSError):
            saved = re.findall(rb"(\d{1,20})/(\d{1,20})\n", self._file.read_bytes())
            self._servers = {int(channel): int(server) for server, channel in saved}

    def learn(self, channels: Iterable[discord.abc.GuildChannel]) -> None:
        self._servers.update({channel.id: channel.guild.id for channel in channels})
        lines = "".join(f"{server}/{channel}\n" for channel, server in self._servers.items())
        try:
            atomic.write_if_changed(self._file, lines.encode())
        except OSError as error:
            log.warning("The list of channels was not saved: %s", error)

    def __call__(self, channel: int, place: int) -> str:
        """The address of `channel` or of a thread in it. Empty if the channel is not known."""
        server = self._servers.get(channel)
        return f"https://discord.com/channels/{server}/{place}" if server else ""
