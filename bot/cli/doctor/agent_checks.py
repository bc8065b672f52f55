"""Checks that Claude Code, each provider and the reviewer answer, here and on other hosts."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from dataclasses import replace

from bot import hosts
from bot.cli import probe_errors
from bot.cli.doctor.findings import DoctorContext, Finding
from relay.host import Host, HostAwayError, HostError
from relay.runs import CannotRun, Provider, ProviderDown
from router.features.delivery import review


async def claude_and_providers(ctx: DoctorContext) -> AsyncIterator[Finding]:
    settings = ctx.config.claude
    broken = await ctx.host.probe_local(Provider())
    is_root = os.geteuid() == 0 and os.environ.get("IS_SANDBOX") != "1"
    if not broken and is_root and settings.permission_mode == "bypassPermissions":
        yield ctx.finding("claude", "fail", "root")
    else:
        yield ctx.probe_result("claude", broken, "claude")
    for name, provider in ctx.config.every_provider.items():
        local, remote = f"provider.{name}.local", f"provider.{name}.request"
        if fault := broken:
            yield ctx.finding(local, "skip", "skipped")
        else:
            fault = await ctx.host.probe_local(provider.route)
            yield ctx.probe_result(
                local, fault, "healthy" if provider.health_url else "no_health_url"
            )
        if fault:
            yield ctx.finding(remote, "skip", "skipped")
        else:
            fault = await ctx.host.probe_provider(provider.route, str(ctx.scratch))
            yield ctx.probe_result(remote, fault, "answered")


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
    yield ctx.probe_result(check, broken := await host.probe_local(Provider()), "host")
    for provider in () if broken else ctx.config.every_provider.values():
        route = provider.route
        fault = await host.probe_local(route) or await host.probe_provider(route, cwd)
        yield ctx.probe_result(f"{check}.{provider.name}", fault, "answered")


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
