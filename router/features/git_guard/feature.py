"""Registers the reports of moved refs, and the guard that makes merges, with the router."""

from __future__ import annotations

from router.api import AppContext, Feature, Lane, Task
from router.features.git_guard import moved_refs
from router.features.git_guard.merge_guard import MergeGuard


async def _guard(app: AppContext, lane: Lane, task: Task) -> MergeGuard:
    return MergeGuard(app, lane, task.id)


GIT_GUARD = Feature(
    commands=moved_refs.COMMANDS,
    buttons=moved_refs.BUTTONS,
    prepare=moved_refs.report_after_restart,
    guard=_guard,
    after_call=moved_refs.report,
)
