"""Points the iterations of a project that has moved at its new directory."""

from __future__ import annotations

from dataclasses import replace
from pathlib import PurePosixPath

from relay.host import Host, HostAwayError, HostError, ProjectInfo
from router.model.records import Lane, TaskState
from router.runtime.command import MessageContext
from router.store.database import Transaction


async def stranded(
    ctx: MessageContext, host: Host, name: str, path: str, info: ProjectInfo
) -> list[Lane]:
    """The iterations whose directory is gone, and that belong to the one being bound.

    They do if the project has the same name, or if it is the channel's and has their branch.
    """
    async with ctx.app.store.transaction() as tx:
        lanes, taken = await tx.lanes.iterations(name), await tx.lanes.names(name)
        if ctx.binding and ctx.binding.project != name:
            lanes += [
                lane
                for lane in await tx.lanes.iterations(ctx.binding.project)
                if lane.name not in taken
                and (lane.workspace.branch in info.branches or lane.name in info.adoptable)
            ]
    elsewhere = {lane.workspace.project for lane in lanes} - {path}
    gone = {directory for directory in elsewhere if await _is_gone(host, directory)}
    return [lane for lane in lanes if lane.workspace.project in gone]


async def repoint(tx: Transaction, lane: Lane, name: str, path: str, info: ProjectInfo) -> None:
    """Update the lane's paths. Its worktree stays, and the host links it to the repository."""
    old = lane.workspace
    workdir = str(PurePosixPath(old.root, info.subdir)) if old.branch else path
    workspace = replace(old, project=path, workdir=workdir, subdir=info.subdir)
    await tx.lanes.update(lane, project=name, workspace=workspace)
    for task in await tx.tasks.unfinished(lane.id, 1):
        if task.state is TaskState.HELD:
            await tx.tasks.move(task, TaskState.QUEUED)


async def _is_gone(host: Host, directory: str) -> bool:
    try:
        await host.project_info(directory)
    except HostAwayError:
        raise
    except HostError:
        return True
    return False
