"""Keeps a fork's agent out of the worktrees that its conversation still names."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass

from relay.runs import PendingToolCall
from router.model.instructions import PromptSection
from router.model.records import Lane, Task
from router.runtime.context import AppContext
from router.runtime.feature import GuardResult

FORKED = """\
This iteration is a fork. The conversation began in {old}, which belongs to another iteration and \
is closed to you. The same files are in {new}: use only those. Ignored files were not copied."""
DENIED = "NOT RUN: {old} belongs to the iteration that this one was forked from. Use {new} instead."


async def instructions(_app: AppContext, lane: Lane) -> list[PromptSection]:
    if not lane.forked_from:
        return []
    old = ", ".join(lane.forked_from.worktrees)
    return [PromptSection("fork", FORKED.format(old=old, new=lane.workspace.root))]


async def guard(_app: AppContext, lane: Lane, _task: Task) -> OldPathGuard:
    return OldPathGuard(lane.forked_from.worktrees if lane.forked_from else (), lane.workspace.root)


@dataclass(frozen=True)
class OldPathGuard:
    """Denies any call that names an old worktree: what a command would write cannot be known."""

    old_roots: tuple[str, ...]
    root: str

    async def before_call(self, tool_call: PendingToolCall) -> GuardResult:
        if tool_call.file:  # what is written may mention any path
            named = posixpath.normpath(posixpath.join(tool_call.cwd, tool_call.file))
        else:
            named = tool_call.text or tool_call.summary
        for old in self.old_roots:
            if _names(f"{tool_call.cwd}\n{named}", old):
                return GuardResult(deny=DENIED.format(old=old, new=self.root))
        return GuardResult()

    async def at_end(self) -> GuardResult:
        return GuardResult()


def _names(text: str, worktree: str) -> bool:
    """Only the last two parts are compared, since `~`, `..` or a link may stand for the rest."""
    parent, name = map(re.escape, worktree.split("/")[-2:])
    unquoted = re.sub(r"""["'\\]""", "", text)
    return bool(re.search(rf"(?:{parent}|\.\.)/+(?:\./+)*{name}(?![\w-])", unquoted, re.I))
