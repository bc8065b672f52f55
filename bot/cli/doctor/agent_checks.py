"""Checks that Claude Code, each provider and the reviewer answer, here and on other hosts."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from dataclasses import replace

from bot import hosts
from bot.cli import probe_errors
from bot.cli.doctor import sandbox_check
from bot.cli.doctor.findings import DoctorContext, Finding
from relay.host import Host, HostAwayError, HostError
from relay.runs import CannotRun, Mode, Provider
from router.features.delivery import review


async def claude_and_providers(ctx: DoctorContext) -> AsyncIterator[Finding]:
    settings = ctx.config.claude
    claude_failure = await ctx.host.probe_local(Provider())
    is_root = os.geteuid() == 0 and os.environ.get("IS_SANDBOX") != "1"
    if not claude_failure and is_root and settings.permission_mode == Mode.UNRESTRICTED:
        yield ctx.finding("claude", "fail", "root")
    else:
        yield ctx.probe_result("claude", claude_failure, "claude")
    for name, provider in ctx.config.every_provider.items():
        local, remote = f"provider.{name}.local", f"provider.{name}.request"
        if failure := claude_failure:
            yield ctx.finding(local, "skip", "skipped")
        else:
            failure = await ctx.host.probe_local(provider.route)
            yield ctx.probe_result(
                local, failure, "healthy" if provider.health_url else "no_health_url"
            )
        if failure:
            yield ctx.finding(remote, "skip", "skipped")
        else:
            failure = await ctx.host.probe_provider(provider.route, str(ctx.scratch))
            yield ctx.probe_result(remote, failure, "answered")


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
    """Check one remote host: its projects, its Claude Code, and each provider from there."""
    check, remote_projects = f"host.{name}", await host.projects()
    for project, settings in ctx.config.projects.items():
        if settings.host == name:
            if not (cwd := str(settings.path or remote_projects.get(project, ""))):
                yield ctx.finding(check, "fail", "host_lacks", project=project)
                return
            await host.project_info(cwd)
    claude_failure = await host.probe_local(Provider())
    yield ctx.probe_result(check, claude_failure, "host")
    if claude_failure:
        return
    yield await sandbox_check.on_host(ctx, f"{check}.sandbox", host)
    for provider in ctx.config.every_provider.values():
        route = provider.route
        failure = await host.probe_local(route) or await host.probe_provider(route, cwd)
        yield ctx.probe_result(f"{check}.{provider.name}", failure, "answered")


async def reviewer(ctx: DoctorContext) -> AsyncIterator[Finding]:
    config, codex = ctx.config, review.codex(ctx.config)
    if not config.features.delivery or config.review.reviewer in ("claude", "off"):
        return
    failure = await ctx.host.probe_local(codex)
    is_missing = isinstance(failure, CannotRun) and failure.cause == "missing"
    if is_missing and config.review.reviewer == "auto":
        yield ctx.finding("reviewer", "ok", "claude_reviews")
        return
    failure = failure or await ctx.host.probe_provider(codex, str(ctx.scratch))
    if failure is None:
        yield ctx.finding("reviewer", "ok", "codex_reviews")
    elif isinstance(failure, CannotRun):
        why = f"{failure.cause}: {failure.detail}"
        yield ctx.finding("reviewer", "fail", "codex_fails", why=why)
    else:
        found = ctx.finding("reviewer", "fail", "codex_fails", why=failure.message)
        if failure.fix:
            found = replace(found, fix=probe_errors.explain(ctx.translate, failure)[1])
        yield found
