"""Checks whether Claude can take screenshots on this machine."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import AsyncIterator
from pathlib import Path

from bot.cli.doctor.findings import DoctorContext, Finding
from relay.jobs import chromium


async def browser(ctx: DoctorContext) -> AsyncIterator[Finding]:
    python = shlex.quote(sys.executable)
    if not chromium.has_playwright():
        yield ctx.finding("browser", "skip", "no_playwright", command=_install_command(python))
    elif program := chromium.find(os.environ):
        yield ctx.finding("browser", "ok", "browser", path=program)
    else:
        command = f"{python} -m playwright install chromium"
        yield ctx.finding("browser", "skip", "no_chromium", command=command)


def _install_command(python: str) -> str:
    """Adds Playwright, which is all that the extra holds, to the environment that we run in."""
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return "pipx inject hermes-router playwright"
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return f"uv pip install --python {python} playwright"
    return f"{python} -m pip install playwright"
