"""Runs a project's `setup` in a worktree: one at a time, and once for each command."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

import anyio

from relay import atomic
from relay.git import local_files
from relay.git.cli import Git
from relay.host import Completed, HostError
from relay.runs import digest
from relay.workspace import Workspace
from relay.worktrees.worktree import Worktree

SETUP_LIMIT = 30 * 60  # seconds; well within the time that the agent waits for a hook
# What installers make. Each is excluded only in a project that has forgotten to ignore it.
_INSTALLED = ("node_modules/", ".venv/", "*.egg-info/", ".pnp.*", "install-state.gz", "unplugged/")
# What the first test run will make, by the file that shows that it will.
_MADE_LATER = {".venv": "__pycache__/", "Cargo.toml": "target/"}


class Setups:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._locks: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)

    async def run_once(
        self,
        workspace: Workspace,
        command: str,
        run: Callable[[], Awaitable[Completed]],
        *,
        again: bool,
    ) -> Completed | None:
        """Call `run`, unless `command` is the last that has succeeded in this worktree."""
        if workspace.workdir == workspace.project:
            return None
        tree, succeeded = Worktree.of(workspace), digest(command).encode()
        async with self._locks[workspace.root]:
            if not tree.is_linked:
                raise HostError("The worktree is not open. The next request opens it.")
            mark = tree.mark("set-up")
            # The mark of an earlier release is empty.
            if not again and mark.exists() and mark.read_bytes() in (succeeded, b""):
                return None
            mark.unlink(missing_ok=True)
            try:
                done = await run()
            finally:
                with anyio.CancelScope(shield=True), suppress(HostError):
                    await self._exclude_installed(workspace)
            if done.code == 0:
                atomic.write(mark, succeeded)
            return done

    async def _exclude_installed(self, workspace: Workspace) -> None:
        """Keep `git add -A` from committing dependencies that the project does not ignore."""
        git, workdir = self._git, Path(workspace.workdir)
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        parts = {
            part
            for name in await git.paths(workspace.root, *listing, "--directory")
            for part in _names_in(workspace.root, name)
        }
        patterns = [p for p in _INSTALLED if any(fnmatchcase(part, p) for part in parts)]
        later = [made for sign, made in _MADE_LATER.items() if (workdir / sign).exists()]
        patterns += sorted({*later} - await git.ignored(workdir, later))
        local_files.exclude(Path(workspace.checkout), patterns)


def _names_in(root: str, entry: str) -> list[str]:
    """The name of an untracked entry. Yarn's folder has files to commit too, so look inside it."""
    path = Path(root, entry)
    paths = list(path.iterdir()) if path.name == ".yarn" and path.is_dir() else [path]
    return [f"{one.name}/" if one.is_dir() else one.name for one in paths]
