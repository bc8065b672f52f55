"""Keeps a run in a worktree from starting the project's hooks and MCP servers unconfined."""

from __future__ import annotations

from relay.runs import ProjectConfig, digest
from router.execution.confinement import consent
from router.execution.confinement.notices import HooksOff
from router.model.records import Lane
from router.runtime.context import AppContext


async def copy(app: AppContext, lane: Lane) -> ProjectConfig | None:
    """What the lane's run reads in place of its directory's own configuration, if anything.

    It asks the host, so call it outside a transaction.
    """
    if not lane.workspace.branch or consent.is_waived(app.settings, lane):
        return None
    host = app.host_of(lane.project, wait=False)
    return await host.copy_project_config(lane.workspace, (await host.sandbox_status()).works)


async def for_run(app: AppContext, lane: Lane) -> ProjectConfig | None:
    """As `copy`, and the user is told of what is left out, once for the project."""
    if config := await copy(app, lane):
        if config.need_sandbox:
            status = await app.host_of(lane.project, wait=False).sandbox_status()
            await _tell(app, lane, HooksOff(config.need_sandbox, status.command, "no_sandbox"))
        await _tell(app, lane, HooksOff(config.unconfinable, "", "unconfinable"))
    return config


async def _tell(app: AppContext, lane: Lane, notice: HooksOff) -> None:
    if not (notice.names and lane.place):
        return
    mark = f"hooks_off:{lane.project}:{digest(repr(notice.names))}"
    async with app.store.transaction() as tx:
        if await tx.marks.set_once(mark):
            await tx.outbox.add(lane.place, notice)
