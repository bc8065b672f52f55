"""Finds an iteration's merge commits in git, and provides the worktree where they are made."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from relay.host import Host, HostError
from relay.repo import GitRepo
from relay.workspace import Workspace
from router.features.gates.changes import Change

log = logging.getLogger(__name__)


def title(iteration: str) -> str:
    """The first line of a merge commit's message, by which `on_base` finds it."""
    return f"Merge iteration {iteration}"


async def on_base(repo: GitRepo, workspace: Workspace) -> tuple[str, ...]:
    """The iteration's merges on its base, latest first. A restored database may lack some."""
    return await repo.merges(workspace.project, workspace.base, title(workspace.iteration))


async def with_unrecorded(
    repo: GitRepo, workspace: Workspace, recorded: Sequence[Change]
) -> tuple[str, ...]:
    """The merge commits of the recorded changes, then any others that the base has."""
    commits = [change.candidate for change in recorded if change.candidate]
    commits += await on_base(repo, workspace)
    return tuple(dict.fromkeys(commits))


def worktree(workspace: Workspace, change: Change, commit: str) -> Workspace:
    """The temporary worktree, at `commit`, in which a change's merge or revert is made."""
    return workspace.at(commit, f"merge-{change.id}")


@asynccontextmanager
async def opened(host: Host, worktree: Workspace) -> AsyncIterator[Workspace]:
    """Keep a temporary worktree open for the length of the block."""
    await host.open_workspace(worktree)
    try:
        yield worktree
    finally:
        await remove_worktree(host, worktree)


async def remove_worktree(host: Host, worktree: Workspace) -> None:
    """A failure is only logged: it must not be reported as a failed merge or rollback."""
    try:
        await host.close_workspace(worktree)
    except HostError as error:
        log.warning("the worktree %s was not removed: %s", worktree.workdir, error)
