"""Merges the base in for Claude, when it has changed files that the sandbox keeps read-only.

The router merges just before Claude's `git merge` runs. That then has nothing left to do, or
fails on the conflicts as it would have, so the rest of the command line behaves as written.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from relay.host import HostError
from relay.runs import PendingToolCall
from relay.workspace import Workspace
from router.api import AppContext, GuardResult, Lane, is_sandboxed

MERGED = "The router has merged {base} for you: it changes files that the sandbox protects."
CONFLICTS = (
    "The router has begun the merge of {base} for you. Resolve these conflicts, then `git add` and "
    "commit:\n{files}\nCommands cannot write {protected}. Use the Edit tool for a conflict there, "
    "or leave the sandbox to delete such a file or to abort. The user is asked for either."
)
ALONE = (
    "NOT RUN: {base} changes {protected}, which commands cannot write. Run a plain "
    "`git merge {base}` as a command of its own, and the router makes the merge."
)
FAILED = "NOT RUN: {base} changes {protected}, so the router tried the merge, and failed: {error}"
BASE_MOVED = "NOT RUN: a run has moved {base}. The user must first put it back or keep it."

_GIT = re.compile(r"(?:^|[;&|(\n])\s*git +(?:-c +\S+ +)*(merge|rebase|pull) +([^;&|)\n]*)")
_STRATEGY_OPTION = re.compile(r"(?<!\S)-X *(\S+)")
_HARMLESS = re.compile(r"--(no-edit|no-ff|ff|commit|no-verify|quiet|(no-)?stat)|-q|\d?>.*")


@dataclass(frozen=True)
class BaseMerge:
    """A git command that brings the base in."""

    is_plain: bool  # an ordinary merge, with nothing before it on the line
    strategy_options: tuple[str, ...]


def find_merge(line: str, base: str) -> BaseMerge | None:
    commands = line.partition("<<")[0].strip()  # the rest is a here-document's text
    for found in _GIT.finditer(commands):
        words = [word.strip("'\"") for word in _STRATEGY_OPTION.sub("", found[2]).split()]
        if base in words:
            is_ordinary = all(word == base or _HARMLESS.fullmatch(word) for word in words)
            is_plain = found[1] == "merge" and is_ordinary and found.start() == 0
            return BaseMerge(is_plain, tuple(_STRATEGY_OPTION.findall(found[2])))
    return None


@dataclass(frozen=True)
class MergeGuard:
    app: AppContext
    lane: Lane
    task_id: int

    async def before_call(self, tool_call: PendingToolCall) -> GuardResult:
        workspace, cwd = self.lane.workspace, PurePosixPath(tool_call.cwd)
        may_merge = tool_call.is_shell and _GIT.search(tool_call.text)
        is_subagents = cwd.is_relative_to(f"{workspace.root}/.claude/worktrees")
        if not may_merge or is_subagents or not cwd.is_relative_to(workspace.root):
            return GuardResult()
        async with self.app.store.transaction() as tx:
            is_planning = (await tx.tasks.get(self.task_id)).planning
        if is_planning or not await is_sandboxed(self.app, self.lane):
            return GuardResult()
        if wanted := find_merge(tool_call.text, workspace.base):
            return await self._merge(wanted, workspace, workspace.base, "refs/heads")
        repo = self.app.host_of(self.lane.project).repo
        found = await repo.upstream(workspace.project, workspace.base)
        if found and found.commit and (wanted := find_merge(tool_call.text, found.name)):
            on_upstream = replace(workspace, base=found.commit)
            return await self._merge(wanted, on_upstream, found.name, "refs/remotes")
        return GuardResult()

    async def at_end(self) -> GuardResult:
        return GuardResult()

    async def _merge(
        self, wanted: BaseMerge, workspace: Workspace, name: str, folder: str
    ) -> GuardResult:
        """Merge `workspace.base`, which Claude calls `name`, and whose ref is in `folder`."""
        host = self.app.host_of(self.lane.project)
        if not (protected := await host.protected_in_base(workspace)):
            return GuardResult()
        fields = {"base": name, "protected": ", ".join(protected[:10])}
        # Otherwise a run could write Claude's own settings by committing them to the base.
        moved = {move.ref for move in await host.moved_refs(workspace) if move.state == "open"}
        if f"{folder}/{name}" in moved:
            return GuardResult(deny=BASE_MOVED.format(**fields))
        if not wanted.is_plain:
            return GuardResult(deny=ALONE.format(**fields))
        try:
            conflicts = await host.merge_base_in(workspace, wanted.strategy_options)
        except HostError as error:
            return GuardResult(deny=FAILED.format(error=error, **fields))
        note = CONFLICTS if conflicts else MERGED
        return GuardResult(remind=note.format(files="\n".join(conflicts[:50]), **fields))
