"""Runs the checks in order. A new one needs a function, a line in `CHECKS` and its templates."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable

from bot.cli.doctor import (
    agent_checks,
    browser_check,
    discord_checks,
    forge_check,
    hindsight_check,
    local_checks,
    sandbox_check,
    voice_check,
)
from bot.cli.doctor.findings import DoctorContext, Finding
from bot.errors import UserError
from relay.host import HostError
from router.api import StorageError

Check = Callable[[DoctorContext], AsyncIterator[Finding]]
CHECKS: tuple[Check, ...] = (
    local_checks.config_file,
    discord_checks.discord_access,
    local_checks.git,
    local_checks.sqlite,
    local_checks.projects,
    agent_checks.claude_and_providers,
    sandbox_check.sandbox,
    agent_checks.other_hosts,
    agent_checks.reviewer,
    forge_check.forges,
    local_checks.spec_kit,
    browser_check.browser,
    voice_check.voice,
    hindsight_check.hindsight,
    local_checks.rules,
    local_checks.disk,
    local_checks.kept_files,
    local_checks.database,
)


async def run_checks(ctx: DoctorContext) -> AsyncIterator[Finding]:
    """Yield every check's findings. A check that raises fails, and the others still run."""
    for check in CHECKS:
        try:
            async for finding in check(ctx):
                yield finding
        except (StorageError, UserError) as error:
            yield ctx.finding(check.__name__, "fail", "unusable", fix=error)
        except (OSError, HostError) as error:
            yield ctx.finding(check.__name__, "fail", "machine", why=error)
