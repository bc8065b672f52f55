"""Checks the proxy, the token, the intent and the bot's permissions in each channel."""

from __future__ import annotations

from collections.abc import AsyncIterator
from pathlib import Path

import discord

from bot.cli import discord_lookup
from bot.cli.doctor.findings import DoctorContext, Finding
from bot.errors import UserError
from bot.surfaces.discord.connection import LOGIN_REFUSED, NO_INTENT
from router.api import StorageError, SurfaceError, bound_projects


async def discord_access(ctx: DoctorContext) -> AsyncIterator[Finding]:
    """Each step needs the one before, so a failure skips the rest."""
    remaining = ["proxy", "token", "intents", "channels"]
    async for finding in _discord_steps(ctx):
        remaining = [check for check in remaining if check != finding.check]
        yield finding
    for check in remaining:
        yield ctx.finding(check, "skip", "skipped")


async def _discord_steps(ctx: DoctorContext) -> AsyncIterator[Finding]:
    settings = ctx.config.discord
    if not settings.token:
        yield ctx.finding("token", "fail", "no_token")
        return
    try:
        route = (settings.route or "").rpartition("@")[2].removeprefix("http://")
    except UserError as error:
        yield ctx.finding("proxy", "fail", "unusable", fix=error)
        return
    reached = ctx.finding("proxy", "ok", "by_proxy" if route else "direct", route=route)
    try:
        application = await discord_lookup.application(settings)
    except discord.LoginFailure:
        yield reached
        yield ctx.finding("token", "fail", "token_refused", fix=LOGIN_REFUSED)
        return
    except discord_lookup.UntrustedCertificateError:
        yield ctx.finding("proxy", "fail", "untrusted")
        return
    except SurfaceError as error:
        key = "proxy_down" if route else "no_route"
        yield ctx.finding("proxy", "fail", key, route=route, why=error)
        return
    yield reached
    users = ", ".join(map(str, settings.allowed_users or [application.owner]))
    yield ctx.finding("token", "ok", "token", name=application.name, users=users)
    if application.reads_messages:
        yield ctx.finding("intents", "ok", "intent")
    else:
        yield ctx.finding("intents", "fail", "no_intent", fix=NO_INTENT)
    async for finding in _channels(ctx, application.invite):
        yield finding


async def _channels(ctx: DoctorContext, invite: str) -> AsyncIterator[Finding]:
    """Check the bound channels' permissions. If none is bound, one usable channel is enough."""
    try:
        found = {
            channel.id: channel for channel in await discord_lookup.channels(ctx.config.discord)
        }
    except SurfaceError as error:
        yield ctx.finding("channels", "fail", "no_listing", why=error)
        return
    bound = await _bound_projects(ctx.config.database)
    usable = [channel for channel in found.values() if not channel.missing_permissions]
    misconfigured = [
        channel for channel in found.values() if channel.missing_permissions and channel.id in bound
    ]
    if found and not (usable or misconfigured):
        misconfigured = [min(found.values(), key=lambda channel: len(channel.missing_permissions))]
    if not found:
        yield ctx.finding("channels", "fail", "not_invited", invite=invite)
    elif not misconfigured:
        yield ctx.finding("channels", "ok", "channels", usable=len(usable), bound=len(bound))
    for channel in misconfigured:
        missing = ", ".join(channel.missing_permissions)
        yield ctx.finding(
            "channels", "fail", "lacks", name=channel.name, lacks=missing, invite=invite
        )
    for gone in sorted(bound.keys() - found.keys()):
        yield ctx.finding("channels", "warn", "channel_gone", project=bound[gone])


async def _bound_projects(path: Path) -> dict[int, str]:
    try:
        return await bound_projects(path)
    except StorageError:  # there is none yet, or the database check reports it
        return {}
