"""Reads the bot's set-up from Discord. It uses only REST, so a running bot is not disturbed."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
import discord

from bot.config import DiscordSettings
from bot.surfaces.discord.rest import NETWORK_ERRORS, Rest, client_options
from router.api import AwayError

# The permissions that the bot needs, with the names that Discord's settings show.
PERMISSIONS = {
    "view_channel": "View Channel",
    "read_message_history": "Read Message History",
    "send_messages": "Send Messages",
    "send_messages_in_threads": "Send Messages in Threads",
    "create_public_threads": "Create Public Threads",
    "manage_threads": "Manage Threads",  # to archive a thread that the user opened
    "attach_files": "Attach Files",
    "add_reactions": "Add Reactions",
}


class UntrustedCertificateError(AwayError):
    """Something answered, but with a certificate that this Python does not trust."""


@dataclass(frozen=True)
class Application:
    name: str
    owner: int
    reads_messages: bool
    invite: str  # the URL that adds the bot to a server


@dataclass(frozen=True)
class Channel:
    id: int
    name: str
    missing_permissions: tuple[str, ...]


async def application(settings: DiscordSettings) -> Application:
    """Log in and describe the bot.

    Raises `discord.LoginFailure` for a bad token, and `SurfaceError` for any other failure.
    """
    async with _logged_in(settings) as (client, rest):
        found = client.application
        assert found
        [owner] = rest.allowed
        needed = discord.Permissions(**dict.fromkeys(PERMISSIONS, True))
        return Application(
            found.name,
            owner,
            found.flags.gateway_message_content or found.flags.gateway_message_content_limited,
            discord.utils.oauth_url(found.id, permissions=needed),
        )


async def channels(settings: DiscordSettings) -> list[Channel]:
    """Every channel that could hold a project, on every server that the bot has joined."""
    found = []
    async with _logged_in(settings) as (client, rest), rest.call(timeout_factor=4):
        async for joined in client.fetch_guilds():
            guild = await client.fetch_guild(joined.id)
            me = await guild.fetch_member(rest.me)
            for channel in await guild.fetch_channels():
                if isinstance(channel, discord.TextChannel | discord.ForumChannel):
                    has = channel.permissions_for(me)
                    missing = (
                        shown for name, shown in PERMISSIONS.items() if not getattr(has, name)
                    )
                    found.append(Channel(channel.id, channel.name, tuple(missing)))
    return found


@asynccontextmanager
async def _logged_in(settings: DiscordSettings) -> AsyncIterator[tuple[discord.Client, Rest]]:
    rest = Rest(settings.timeout)
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False  # voice is never used
    async with discord.Client(**client_options(settings)) as client:
        try:
            async with asyncio.timeout(settings.timeout):
                await client.login(settings.token)
        except discord.HTTPException as error:
            raise AwayError(f"HTTP {error.status}") from None
        except aiohttp.ClientConnectorCertificateError as error:
            raise UntrustedCertificateError(type(error).__name__) from None
        except NETWORK_ERRORS as error:  # their texts may hold the proxy's password
            raise AwayError(type(error).__name__) from None
        rest.use(client)
        yield client, rest
