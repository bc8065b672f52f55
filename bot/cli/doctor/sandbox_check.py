"""Says whether the sandbox is on, and how to get it. `init` shows the same finding."""

from __future__ import annotations

from collections.abc import AsyncIterator

from bot.cli.doctor.findings import DoctorContext, Finding
from relay.host import Host
from relay.runs import Mode


async def sandbox(ctx: DoctorContext) -> AsyncIterator[Finding]:
    yield await on_host(ctx, "sandbox", ctx.host)


async def on_host(ctx: DoctorContext, check: str, host: Host) -> Finding:
    claude = ctx.config.claude
    if claude.sandbox == "off":
        return ctx.finding(check, "skip", "sandbox.off")
    status = await host.sandbox_status(True)
    if status.works:
        key = "sandbox.on" if claude.permission_mode == Mode.EDIT else "sandbox.unused"
        return ctx.finding(check, "ok", key, mode=claude.permission_mode)
    advice = "install" if status.command else "namespaces"
    fix = ctx.translate(f"doctor.sandbox.{advice}", command=status.command)
    if claude.sandbox == "on":
        return ctx.finding(check, "fail", "sandbox.holds", why=status.reason, fix=fix)
    return ctx.finding(check, "warn", "sandbox.asks", why=status.reason, fix=fix)
