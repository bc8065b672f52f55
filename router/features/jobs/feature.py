"""Registers the jobs' tools, command, buttons and workers with the router."""

from __future__ import annotations

from functools import partial

from router.api import AppContext, Feature, Lane, PromptSection
from router.features.jobs import commands, control, prompts, reports, tools, worker
from router.features.jobs.screenshot import Screenshots


def feature() -> Feature:
    screenshots = Screenshots()
    return Feature(
        commands=[commands.COMMAND],
        buttons=commands.BUTTONS,
        tools=[*tools.TOOLS, screenshots.tool],
        prepare=worker.stop_earlier_jobs,
        after_restore=worker.forget_restored,
        workers=[worker.serve, reports.serve],
        instructions=partial(_instructions, screenshots),
        local_ports=control.local_ports,
        status=commands.running_jobs,
        background_work=commands.JobWork(),
    )


async def _instructions(
    screenshots: Screenshots, app: AppContext, lane: Lane
) -> list[PromptSection]:
    if lane.is_chat:
        return []
    lines = [prompts.JOBS]
    if await screenshots.check_host(app, lane):
        lines.append(prompts.SCREENSHOTS)
    return [PromptSection("jobs", "\n".join(lines))]
