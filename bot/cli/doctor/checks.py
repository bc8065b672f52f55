"""What `doctor` looks at. A new check is one function here, listed in `CHECKS`, and its words."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import anyio
import discord

from bot import hosts, requirements
from bot.cli import discord_lookup, probe_errors
from bot.config import Config
from bot.errors import UserError
from bot.render.catalogue import Catalogue
from bot.surfaces.discord.connection import LOGIN_REFUSED, NO_INTENT
from relay.host import Host, HostAwayError, HostError
from relay.processes.spawn import scrubbed
from relay.runs import CannotRun, Provider, ProviderDown
from relay.worktrees.removal import kept_in
from router.api import (
    StorageError,
    SurfaceError,
    bound_projects,
    check_database,
    is_sqlite_usable,
    sqlite_version,
)
from router.features.delivery import review
from router.features.rules import levels
from router.features.rules.library import Library

State = Literal["ok", "warn", "fail", "skip"]
MB = 1024 * 1024
DISK_FULL, DISK_LOW = 100 * MB, 1024 * MB


@dataclass(frozen=True)
class Finding:
    check: str
    state: State
    detail: str
    mend: str = ""


@dataclass(frozen=True)
class DoctorContext:
    config: Config
    file: Path | None
    host: Host
    scratch: Path
    translate: Catalogue

    def finding(self, check: str, state: State, key: str, **fields: object) -> Finding:
        """The template's first line is what was found, and the rest is the mend."""
        flat = {name: str(value).replace("\n", " ") for name, value in fields.items()}
        lines = self.translate(f"doctor.{key}", **flat)
        detail, _, mend = lines.partition("\n")
        return Finding(check, state, detail, mend)


async def config_file(ctx: DoctorContext) -> AsyncIterator[Finding]:
    file = ctx.file
    if file is None and ctx.config.discord.token:
        yield ctx.finding("config", "ok", "from_environment")
    elif file is None:
        yield ctx.finding("config", "fail", "no_file")
    elif file.stat().st_mode & 0o077:
        yield ctx.finding("config", "warn", "not_private", file=file)
    else:
        yield Finding("config", "ok", str(file))


async def discord_access(ctx: DoctorContext) -> AsyncIterator[Finding]:
    """Each step needs the one before, so a failure skips the rest."""
    left = ["proxy", "token", "intents", "channels"]
    async for finding in _discord_steps(ctx):
        left = [check for check in left if check != finding.check]
        yield finding
    for check in left:
        yield ctx.finding(check, "skip", "skipped")


async def _discord_steps(ctx: DoctorContext) -> AsyncIterator[Finding]:
    settings = ctx.config.discord
    if not settings.token:
        yield ctx.finding("token", "fail", "no_token")
        return
    try:
        route = (settings.route or "").rpartition("@")[2].removeprefix("http://")
    except UserError as error:
        yield ctx.finding("proxy", "fail", "unusable", mend=error)
        return
    reached = ctx.finding("proxy", "ok", "by_proxy" if route else "direct", route=route)
    try:
        application = await discord_lookup.application(settings)
    except discord.LoginFailure:
        yield reached
        yield ctx.finding("token", "fail", "token_refused", mend=LOGIN_REFUSED)
        return
    except discord_lookup.UntrustedError:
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
        yield ctx.finding("intents", "fail", "no_intent", mend=NO_INTENT)
    async for finding in _channels(ctx, application.invite):
        yield finding


async def _channels(ctx: DoctorContext, invite: str) -> AsyncIterator[Finding]:
    """A channel that is not bound may well be closed to the bot, so long as one is open."""
    try:
        found = {
            channel.id: channel for channel in await discord_lookup.channels(ctx.config.discord)
        }
    except SurfaceError as error:
        yield ctx.finding("channels", "fail", "no_listing", why=error)
        return
    bound = await _bindings(ctx.config.database)
    usable = [channel for channel in found.values() if not channel.lacks]
    faulty = [channel for channel in found.values() if channel.lacks and channel.id in bound]
    if found and not (usable or faulty):
        faulty = [min(found.values(), key=lambda channel: len(channel.lacks))]
    if not found:
        yield ctx.finding("channels", "fail", "not_invited", invite=invite)
    elif not faulty:
        yield ctx.finding("channels", "ok", "channels", usable=len(usable), bound=len(bound))
    for channel in faulty:
        lacks = ", ".join(channel.lacks)
        yield ctx.finding(
            "channels", "fail", "lacks", name=channel.name, lacks=lacks, invite=invite
        )
    for gone in sorted(bound.keys() - found.keys()):
        yield ctx.finding("channels", "warn", "channel_gone", project=bound[gone])


async def _bindings(path: Path) -> dict[int, str]:
    try:
        return await bound_projects(path)
    except StorageError:  # there is none yet, or `database` reports it
        return {}


async def git(ctx: DoctorContext) -> AsyncIterator[Finding]:
    version = await requirements.git_version(ctx.config)
    env, ask_author = scrubbed(os.environ, ctx.config.withheld), ["git", "var", "GIT_AUTHOR_IDENT"]
    if not version:
        yield ctx.finding("git", "fail", "no_git")
    elif requirements.is_old_git(version):
        yield ctx.finding("git", "fail", "old_git", found=version)
    elif (await anyio.run_process(ask_author, env=env, check=False)).returncode:
        yield ctx.finding("git", "warn", "no_author")
    else:
        yield Finding("git", "ok", version)


async def sqlite(ctx: DoctorContext) -> AsyncIterator[Finding]:
    if is_sqlite_usable():
        yield Finding("sqlite", "ok", f"SQLite {sqlite_version()}")
    else:
        yield ctx.finding("sqlite", "fail", "old_sqlite", found=sqlite_version())


async def projects(ctx: DoctorContext) -> AsyncIterator[Finding]:
    named = {name: p.path for name, p in ctx.config.projects.items() if p.path and not p.host}
    lost = {name: path for name, path in named.items() if not path.is_dir()}
    for name, path in lost.items():
        yield ctx.finding("projects", "fail", "project_lost", name=name, path=path)
    if count := len({*await ctx.host.projects(), *named} - {*lost}):
        yield ctx.finding("projects", "ok", "projects", count=count)
    else:
        roots = ", ".join(map(str, ctx.config.project_roots)) or "[]"
        yield ctx.finding("projects", "warn", "no_projects", roots=roots)


async def claude_and_providers(ctx: DoctorContext) -> AsyncIterator[Finding]:
    settings = ctx.config.claude
    broken = await ctx.host.probe_local(Provider())
    is_root = os.geteuid() == 0 and os.environ.get("IS_SANDBOX") != "1"
    if not broken and is_root and settings.permission_mode == "bypassPermissions":
        yield ctx.finding("claude", "fail", "root")
    else:
        yield _probed(ctx, "claude", broken, "claude")
    for name, provider in ctx.config.every_provider.items():
        local, remote = f"provider.{name}.local", f"provider.{name}.request"
        if fault := broken:
            yield ctx.finding(local, "skip", "skipped")
        else:
            fault = await ctx.host.probe_local(provider.route)
            yield _probed(ctx, local, fault, "healthy" if provider.health_url else "no_health_url")
        if fault:
            yield ctx.finding(remote, "skip", "skipped")
        else:
            fault = await ctx.host.probe_provider(provider.route, str(ctx.scratch))
            yield _probed(ctx, remote, fault, "answered")


async def other_hosts(ctx: DoctorContext) -> AsyncIterator[Finding]:
    for name, link in (await hosts.links(ctx.config)).items():
        check = f"host.{name}"
        try:
            async for finding in _host(ctx, name, link.host(wait=False)):
                yield finding
        except HostAwayError as error:
            address = ctx.config.temporal.address
            cause = "host_secret" if link.status == "wrong_secret" else "host_away"
            yield ctx.finding(check, "fail", cause, name=name, address=address, why=error)
        except HostError as error:
            yield ctx.finding(check, "fail", "machine", why=error)


async def _host(ctx: DoctorContext, name: str, host: Host) -> AsyncIterator[Finding]:
    check, there = f"host.{name}", await host.projects()
    for project, settings in ctx.config.projects.items():
        if settings.host == name:
            if not (path := str(settings.path or there.get(project, ""))):
                yield ctx.finding(check, "fail", "host_lacks", project=project)
                return
            await host.project_info(cwd := path)
    yield _probed(ctx, check, broken := await host.probe_local(Provider()), "host")
    for provider in () if broken else ctx.config.every_provider.values():
        route = provider.route
        fault = await host.probe_local(route) or await host.probe_provider(route, cwd)
        yield _probed(ctx, f"{check}.{provider.name}", fault, "answered")


async def reviewer(ctx: DoctorContext) -> AsyncIterator[Finding]:
    config, codex = ctx.config, review.codex(ctx.config)
    if not config.features.delivery or config.review.reviewer in ("claude", "off"):
        return
    fault = await ctx.host.probe_local(codex)
    if isinstance(fault, CannotRun) and (fault.cause, config.review.reviewer) == (
        "missing",
        "auto",
    ):
        yield ctx.finding("reviewer", "ok", "claude_reviews")
    elif fault := fault or await ctx.host.probe_provider(codex, str(ctx.scratch)):
        why = fault.message if isinstance(fault, ProviderDown) else f"{fault.cause}: {fault.detail}"
        found = ctx.finding("reviewer", "fail", "codex_fails", why=why)
        has_fix = isinstance(fault, ProviderDown) and fault.fix
        yield (
            replace(found, mend=probe_errors.explain(ctx.translate, fault)[1]) if has_fix else found
        )
    else:
        yield ctx.finding("reviewer", "ok", "codex_reviews")


async def rules(ctx: DoctorContext) -> AsyncIterator[Finding]:
    if ctx.config.features.rules:
        (library := Library(ctx.config.state_dir)).refresh()
        for file, detail in library.broken.items():
            yield ctx.finding("rules", "warn", "rule_broken", file=file, why=detail)
        flagged = sum(bool(levels.flags(rule, time.time())) for rule in library.rules.values())
        if flagged:
            yield ctx.finding("rules", "warn", "rules_flagged", count=flagged)
        elif not library.broken:
            yield ctx.finding("rules", "ok", "rules", count=len(library.rules))


def _probed(
    ctx: DoctorContext, check: str, fault: CannotRun | ProviderDown | None, good: str
) -> Finding:
    if fault is None:
        return ctx.finding(check, "ok", good)
    return Finding(check, "fail", *probe_errors.explain(ctx.translate, fault))


async def disk(ctx: DoctorContext) -> AsyncIterator[Finding]:
    for path in (ctx.config.state_dir, ctx.config.data_dir):
        nearest = next(place for place in (path, *path.parents) if os.path.exists(place))  # noqa: PTH110
        free = shutil.disk_usage(nearest).free
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            yield ctx.finding("disk", "fail", "not_writable", path=path)
        elif free < DISK_LOW:
            state: State = "fail" if free < DISK_FULL else "warn"
            yield ctx.finding("disk", state, "disk_low", path=path, free=free // MB)
        else:
            yield ctx.finding("disk", "ok", "disk", path=path, free=free // MB // 1024)


async def kept_files(ctx: DoctorContext) -> AsyncIterator[Finding]:
    for folder, size in (await anyio.to_thread.run_sync(kept_in, ctx.config.data_dir)).items():
        yield ctx.finding("kept", "ok", "kept", path=folder, size=size)


async def database(ctx: DoctorContext) -> AsyncIterator[Finding]:
    path = ctx.config.database
    if not path.exists():
        yield ctx.finding("database", "ok", "no_database")
        return
    await check_database(path)
    yield Finding("database", "ok", str(path))


Check = Callable[[DoctorContext], AsyncIterator[Finding]]
CHECKS: tuple[Check, ...] = (
    config_file,
    discord_access,
    git,
    sqlite,
    projects,
    claude_and_providers,
    other_hosts,
    reviewer,
    rules,
    disk,
    kept_files,
    database,
)


async def examine(ctx: DoctorContext) -> AsyncIterator[Finding]:
    """A check that the machine refuses is a finding too, and the others go on."""
    for check in CHECKS:
        try:
            async for finding in check(ctx):
                yield finding
        except (StorageError, UserError) as error:
            yield ctx.finding(check.__name__, "fail", "unusable", mend=error)
        except (OSError, HostError) as error:
            yield ctx.finding(check.__name__, "fail", "machine", why=error)
