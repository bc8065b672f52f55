"""An iteration's merges as git has them. A restored database does not know the later ones."""

from __future__ import annotations

from relay.host import Workspace
from relay.repo import GitRepo


def subject(iteration: str) -> str:
    return f"Merge iteration {iteration}"


async def on_base(history: GitRepo, workspace: Workspace) -> tuple[str, ...]:
    """The latest first."""
    return await history.merges(workspace.project, workspace.base, subject(workspace.iteration))


async def with_unrecorded(
    history: GitRepo, workspace: Workspace, recorded: tuple[str, ...]
) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*recorded, *await on_base(history, workspace))))
