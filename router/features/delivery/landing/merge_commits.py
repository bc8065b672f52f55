"""An iteration's merges as git has them. A restored database does not know the later ones."""

from __future__ import annotations

import logging
from collections.abc import Sequence

from relay.host import Host, HostError, Workspace
from relay.repo import GitRepo
from router.features.gates.changes import Change

log = logging.getLogger(__name__)


def subject(iteration: str) -> str:
    return f"Merge iteration {iteration}"


async def on_base(history: GitRepo, workspace: Workspace) -> tuple[str, ...]:
    """The latest first."""
    return await history.merges(workspace.project, workspace.base, subject(workspace.iteration))


async def with_unrecorded(
    history: GitRepo, workspace: Workspace, recorded: Sequence[Change]
) -> tuple[str, ...]:
    """The merge commits of the recorded changes, then any others that the base has."""
    commits = [change.candidate for change in recorded if change.candidate]
    commits += await on_base(history, workspace)
    return tuple(dict.fromkeys(commits))


def worktree(workspace: Workspace, change: Change, commit: str) -> Workspace:
    """The temporary worktree, at `commit`, in which a change's merge or revert is made."""
    return workspace.at(commit, f"merge-{change.id}")


async def remove_worktree(host: Host, worktree: Workspace) -> None:
    """A failure is only logged: it must not be reported as a failed merge or rollback."""
    try:
        await host.close_workspace(worktree)
    except HostError as error:
        log.warning("the worktree %s was not removed: %s", worktree.workdir, error)
