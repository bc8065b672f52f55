"""An iteration's merges as git has them. A restored database does not know the later ones."""

from __future__ import annotations

from collections.abc import Sequence

from relay.host import Workspace
from relay.repo import GitRepo
from router.features.gates.changes import Change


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
