"""Follows a run's tool calls, to prepare its git before each and to check the refs after it."""

from __future__ import annotations

import logging
import shutil
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
)
from dataclasses import dataclass
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from relay import runs
from relay.git.cli import Git
from relay.git.layout import common_dir
from relay.host import HostError, Run
from relay.host.errors import as_host_error
from relay.processes.spawn import Processes
from relay.repo import MovedRef, PutBack
from relay.run_git import ignores
from relay.run_git.files import RunGitFiles
from relay.run_git.ignores import PlaceholderIgnores
from relay.run_git.moves import MovedRefLog
from relay.run_git.ref_check import RefCheck
from relay.sandbox import commondir
from relay.workspace import Workspace

log = logging.getLogger(__name__)


class RunGitWatch:
    """Watches the sandboxed runs in this machine's worktrees."""

    def __init__(self, processes: Processes, data_dir: Path) -> None:
        self._processes, self._git, self._data_dir = processes, Git(processes), data_dir
        self._locks: defaultdict[Path, anyio.Lock] = defaultdict(anyio.Lock)  # by data folder

    async def recover(self) -> None:
        """At the start: finish what the end of a run would have done, had it not been killed."""
        for folder in self._data_dir.glob("*/git/*/"):
            files = RunGitFiles(folder.parents[1], folder.name)
            await self._after_run(files, RefCheck(self._git, files))

    @asynccontextmanager
    async def around(
        self, workspace: Workspace, starting: AbstractAsyncContextManager[Run]
    ) -> AsyncIterator[Run]:
        """Watch a sandboxed run. Its git is not run before its first command."""
        files = RunGitFiles.of(workspace)
        refs = RefCheck(self._git, files)
        hiding = PlaceholderIgnores(self._git, workspace, self._processes.env)
        try:
            async with AsyncExitStack() as until_ended, starting as run:
                # Only now, so that the request does not wait for the disk.
                with as_host_error():
                    shared = common_dir(Path(workspace.checkout))
                    until_ended.enter_context(commondir.pinned(shared))
                yield _WatchedRun(run, files, refs, hiding, self._locks[files.data])
        finally:
            with anyio.CancelScope(shield=True):
                await self._after_run(files, refs)

    def forget(self, workspace: Workspace) -> None:
        """Clean up before a worktree is removed."""
        files = RunGitFiles.of(workspace)
        ignores.remove_leftovers(files)
        shutil.rmtree(files.folder, ignore_errors=True)

    def moved(self, workspace: Workspace) -> tuple[MovedRef, ...]:
        return tuple(self._log(workspace).read())

    async def put_back(self, workspace: Workspace, report: int) -> tuple[PutBack, ...]:
        async with self._locks[Path(workspace.data)]:
            with anyio.CancelScope(shield=True):
                results = await self._log(workspace).put_back(Path(workspace.checkout), report)
        return results

    async def keep(self, workspace: Workspace, report: int) -> tuple[MovedRef, ...]:
        async with self._locks[Path(workspace.data)]:
            return self._log(workspace).keep(report)

    def _log(self, workspace: Workspace) -> MovedRefLog:
        return MovedRefLog(self._git, Path(workspace.data))

    async def _after_run(self, files: RunGitFiles, refs: RefCheck) -> None:
        with _logging_failure():
            if shared := files.shared:
                commondir.unpin(shared)
        with _logging_failure():
            await run_sync(ignores.remove_leftovers, files)
        with _logging_failure():
            async with self._locks[files.data]:
                await refs.end()


@dataclass(frozen=True)
class _WatchedRun:
    """A `Run`. The agent waits while an event is handled here, so no call starts meanwhile."""

    run: Run
    files: RunGitFiles
    refs: RefCheck
    ignores: PlaceholderIgnores
    lock: anyio.Lock

    async def __aiter__(self) -> AsyncIterator[runs.RunEvent]:
        async for event in self.run:
            with _logging_failure():
                await self._handle(event)
            yield event

    async def send(self, reply: runs.Reply) -> None:
        await self.run.send(reply)

    async def _handle(self, event: runs.RunEvent) -> None:
        match event:
            case runs.PendingToolCall(is_shell=True):
                await self.ignores.update(Path(event.cwd))
                await self.refs.begin()
            case runs.SubagentStarted(agent):
                self.refs.add_subagent(agent)
            case runs.ToolFinished(still_running):
                if shared := self.files.shared:
                    commondir.remove_planted(shared)
                async with self.lock:
                    await self.refs.compare(is_idle=not still_running)
            case runs.Ended():
                async with self.lock:
                    await self.refs.end()
            case _:
                pass


@contextmanager
def _logging_failure() -> Iterator[None]:
    """A repository that cannot be read must not stop a run, which may be there to repair it."""
    try:
        yield
    except (HostError, OSError) as error:
        log.warning("the run's git was not checked: %s", error)
