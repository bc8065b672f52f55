"""Runs git, and turns its failures into errors fit to show."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from relay.host import HostError
from relay.process import Processes

TIME_LIMIT = 600  # checking out a large repository is the slowest thing asked of it
INCLUDE_LIST = ".worktreeinclude"
# A branch may bring hooks of its own, and nobody is there to unlock a signing key.
UNATTENDED = ("-c", "core.hooksPath=/dev/null", "-c", "commit.gpgSign=false")
_EXCLUDED = ("/.cc/", "/.claude/worktrees/")


class Git:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes

    async def __call__(
        self, cwd: str | Path, *args: str, env: Mapping[str, str] | None = None
    ) -> str:
        argv = ["git", "--no-optional-locks", "-c", "core.quotePath=false", *args]
        done = await self._processes.capture(argv, cwd, TIME_LIMIT, env)
        if done.code != 0:
            verb = next(arg for arg in args if arg not in ("-c", *UNATTENDED))
            raise HostError(f"git {verb}: {done.output.strip() or 'timed out'}")
        return done.output.removesuffix("\n")

    async def maybe(self, cwd: str | Path, *args: str, env: Mapping[str, str] | None = None) -> str:
        """The output, or nothing where git says no."""
        try:
            return await self(cwd, *args, env=env)
        except HostError:
            return ""

    async def paths(
        self, cwd: str | Path, *args: str, env: Mapping[str, str] | None = None
    ) -> list[str]:
        """The output of a command that was given `-z`."""
        return [path for path in (await self(cwd, *args, env=env)).split("\0") if path]

    async def own_file(self, cwd: str | Path, name: str) -> Path:
        """Where git keeps `name` for this checkout or worktree."""
        return Path(cwd, await self(cwd, "rev-parse", "--git-path", name))

    async def exclude_ours(self, project: str) -> None:
        file = Path(project, ".git/info/exclude")
        if not file.exists():
            file = await self.own_file(project, "info/exclude")
        listed = file.read_text(errors="replace").splitlines() if file.exists() else []
        if missing := [line for line in _EXCLUDED if line not in listed]:
            file.parent.mkdir(exist_ok=True)
            with file.open("a") as out:
                out.write("\n" + "\n".join(missing) + "\n")

    async def included(
        self, project: str, root: str, among: str, env: Mapping[str, str] | None = None
    ) -> list[str]:
        """The files under `root` that the project's include list names."""
        listing = Path(project, INCLUDE_LIST)
        if not listing.is_file():
            return []
        wanted = (among, "--ignored", f"--exclude-from={listing}")
        return await self.paths(root, "ls-files", "-z", *wanted, env=env)
