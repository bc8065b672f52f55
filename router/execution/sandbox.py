"""Decides whether a lane's runs are sandboxed."""

from __future__ import annotations

from relay.runs import Mode
from router.model.records import Lane
from router.model.settings import Settings
from router.runtime.context import AppContext


def is_wanted(settings: Settings, lane: Lane) -> bool:
    """Whether the settings ask for a sandbox in this lane: a worktree, in `acceptEdits`."""
    mode = settings.permission_mode(lane.project)
    has_worktree = bool(lane.workspace.branch) and not lane.is_chat
    return has_worktree and settings.claude.sandbox != "off" and mode == Mode.EDIT


async def is_sandboxed(app: AppContext, lane: Lane) -> bool:
    """Whether the lane's runs are sandboxed. It asks the host, so call it outside a transaction."""
    if not is_wanted(app.settings, lane):
        return False
    return (await app.host_of(lane.project, wait=False).sandbox_status()).works
