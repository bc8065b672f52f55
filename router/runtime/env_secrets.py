"""Adds the secrets in a project's env files to the mask, before any output can contain one."""

from __future__ import annotations

import logging

from relay.host import HostAwayError, HostError
from relay.workspace import Workspace
from router.runtime.context import AppContext

log = logging.getLogger(__name__)


async def learn_secrets(
    app: AppContext, project: str, workspace: Workspace, *, wait: bool = True
) -> None:
    """Mask the secrets in the env files of the user's checkout and of the worktree.

    Without `wait`, raises `HostAwayError` if the project's machine is offline.
    """
    try:
        app.mask.learn(await app.host_of(project, wait=wait).env_fingerprints(workspace))
    except HostAwayError:
        raise
    except HostError as error:
        log.warning("the env files of %s were not read: %s", project, error)


async def learn_at_start(app: AppContext) -> None:
    """Read every local project's env files, which may have changed while the bot was down."""
    app.mask.learn(())  # saves the configured secrets, which the next start may no longer have
    async with app.store.transaction() as tx:
        lanes = [await tx.lanes.get(binding.chat) for binding in await tx.bindings.all()]
        for project in {lane.project for lane in lanes}:
            lanes += await tx.lanes.active_iterations(project)
    for lane in lanes:
        if not app.link_of(lane.project):  # a worker's are read with its next request
            await learn_secrets(app, lane.project, lane.workspace)
