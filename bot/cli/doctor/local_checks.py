"""Checks this machine's config file, git, SQLite, projects, spec-kit, rules, disk and database."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import AsyncIterator
from pathlib import Path

import anyio

from bot import requirements
from bot.cli.doctor.findings import DoctorContext, Finding, State
from relay.processes.spawn import scrubbed
from relay.worktrees.removal import kept_in
from router.api import check_database, is_sqlite_usable, sqlite_version
from router.features.rules import levels
from router.features.rules.library import Library

MB = 1024 * 1024
DISK_FULL, DISK_LOW = 100 * MB, 1024 * MB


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
    named = _named_projects(ctx)
    missing = {name: path for name, path in named.items() if not path.is_dir()}
    for name, path in missing.items():
        yield ctx.finding("projects", "fail", "project_lost", name=name, path=path)
    if count := len({*await ctx.host.projects(), *named} - {*missing}):
        yield ctx.finding("projects", "ok", "projects", count=count)
    else:
        roots = ", ".join(map(str, ctx.config.project_roots)) or "[]"
        yield ctx.finding("projects", "warn", "no_projects", roots=roots)


def _named_projects(ctx: DoctorContext) -> dict[str, Path]:
    """The projects on this machine that the config names by their path."""
    return {name: p.path for name, p in ctx.config.projects.items() if p.path and not p.host}


async def spec_kit(ctx: DoctorContext) -> AsyncIterator[Finding]:
    paths: dict[str, str | Path] = {**await ctx.host.projects(), **_named_projects(ctx)}
    using = [name for name, path in paths.items() if os.path.isdir(Path(path, ".specify"))]  # noqa: PTH112
    if await ctx.host.has_specify():
        yield ctx.finding("spec_kit", "ok", "specify")
    elif using:
        yield ctx.finding("spec_kit", "warn", "specify_needed", projects=", ".join(sorted(using)))
    else:
        yield ctx.finding("spec_kit", "skip", "no_specify")


async def rules(ctx: DoctorContext) -> AsyncIterator[Finding]:
    if ctx.config.features.rules:
        library = Library(ctx.config.state_dir)
        library.refresh()
        for file, detail in library.broken.items():
            yield ctx.finding("rules", "warn", "rule_broken", file=file, why=detail)
        flagged = sum(bool(levels.flags(rule, time.time())) for rule in library.rules.values())
        if flagged:
            yield ctx.finding("rules", "warn", "rules_flagged", count=flagged)
        elif not library.broken:
            yield ctx.finding("rules", "ok", "rules", count=len(library.rules))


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
