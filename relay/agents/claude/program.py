"""Chooses the `claude` program: the user's own if it is usable, else the bundled one."""

from __future__ import annotations

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

from relay import masking
from relay.agents.claude import version
from relay.host import HostError
from relay.processes.spawn import Processes
from relay.runs import CannotRun

DEFAULT = "claude"  # any other `claude.command` is the user's choice, and has no fallback
VERSION_LIMIT = 60


class Program:
    def __init__(self, processes: Processes, configured: str) -> None:
        self._processes, self.configured = processes, configured
        self._faults: dict[tuple[str, float], CannotRun | None] = {}  # by path and modified time

    async def check(self) -> CannotRun | None:
        """Return why no program can be used, with the command that fixes it, or None."""
        chosen = await self._choose()
        return chosen if isinstance(chosen, CannotRun) else None

    async def path(self) -> str:
        candidates = self._candidates()
        if len(candidates) > 1 and isinstance(chosen := await self._choose(), str):
            return chosen
        return next(iter(candidates), self.configured)

    async def command(self) -> str:
        """What the user types in a terminal on this machine to start it."""
        return self._typed(await self.path())

    async def _choose(self) -> str | CannotRun:
        faults = []
        for path in self._candidates():
            if (identity := (path, Path(path).stat().st_mtime)) not in self._faults:
                self._faults[identity] = await self._try(path)
            if (fault := self._faults[identity]) is None:
                return path
            faults.append(fault)
        self._faults.clear()  # a wrapper script stays the same when the program is upgraded
        install = _install_command() if self.configured == DEFAULT else ""
        return faults[0] if faults else CannotRun("missing", self.configured, install)

    async def _try(self, path: str) -> CannotRun | None:
        try:
            done = await self._processes.capture([path, "--version"], "/", VERSION_LIMIT)
        except HostError as error:
            return CannotRun("refused", str(error))
        if done.code != 0 or not (found := version.parse(done.output)):
            return CannotRun(
                "refused", f"{path} --version: {masking.head(done.output.strip(), 1000)}"
            )
        if found >= version.OLDEST:
            return None
        # `claude update` does nothing for one that Homebrew or apt has installed.
        fix = _install_command() if self.configured == DEFAULT else f"{self._typed(path)} update"
        detail = f"{version.dotted(found)} < {version.dotted(version.OLDEST)}"
        return CannotRun("too_old", detail, fix)

    def _candidates(self) -> list[str]:
        found = [self._processes.which(self.configured)]
        if self.configured == DEFAULT and (sdk := find_spec("claude_agent_sdk")) and sdk.origin:
            found.append(self._processes.which(str(Path(sdk.origin).parent / "_bundled/claude")))
        return list(dict.fromkeys(filter(None, found)))

    def _typed(self, path: str) -> str:
        return DEFAULT if path == self._processes.which(DEFAULT) else shlex.quote(path)


def _install_command() -> str:
    """The command that installs the bundled program here. A uv environment has no pip."""
    pip = [sys.executable, "-m", "pip", "install"]
    uv = ["uv", "pip", "install", "--python", sys.executable]
    return shlex.join([*(pip if find_spec("pip") else uv), "--upgrade", "claude-agent-sdk"])
