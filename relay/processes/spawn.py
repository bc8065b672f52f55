"""Starts programs so that none outlives us, and none is handed our secrets."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO

import anyio
import psutil
from anyio.abc import Process

from relay import masking
from relay.host import Completed, HostError, Leftover
from relay.processes import reaper
from relay.processes.output import plain
from relay.sandbox import commands

MAX_OUTPUT = 8 * 1024 * 1024  # bytes kept of one command's output
_TAIL_BYTES = 64 * 1024  # read for an output's end, most of which may be terminal codes

# macOS has no parent-death signal, but every system closes a dead process's pipes. The watchdog
# is a shell that waits for that, so it costs no interpreter until it is needed.
_WATCHDOG = 'read -r _; exec "$0" -P -m relay.processes.reaper "$1"'

# Set inside a Claude Code session or a git hook, and wrong for anything that we start.
_INHERITED_BY_ACCIDENT = (
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SSE_PORT",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_WORK_TREE",
)
_MODEL_KEYS = re.compile(r"ANTHROPIC_|CLAUDE_CODE_OAUTH_TOKEN|CODEX_API_KEY|OPENAI_API_KEY")


def scrubbed(environ: Mapping[str, str], secrets: Collection[str]) -> dict[str, str]:
    """`environ` without our own settings, and without any variable that holds a secret."""
    return {
        name: value
        for name, value in environ.items()
        if not name.upper().startswith("HERMES_ROUTER_")
        and name not in _INHERITED_BY_ACCIDENT
        and not any(secret in value for secret in secrets)
    }


class Processes:
    def __init__(self, records: Path, env: Mapping[str, str]) -> None:
        self.env = env
        self._records = records
        self._numbers = itertools.count()
        self._busy: dict[str, Path] = {}  # each open `spawn`'s directory, by its mark

    @classmethod
    @asynccontextmanager
    async def open(cls, process_dir: Path, env: Mapping[str, str]) -> AsyncIterator[Processes]:
        """End processes left by earlier instances, and start a watchdog for this one."""
        process_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        for left in list(process_dir.iterdir()):
            await anyio.to_thread.run_sync(reaper.reap, left)
        records = process_dir / uuid.uuid4().hex
        records.mkdir()
        argv = ["/bin/sh", "-c", _WATCHDOG, sys.executable, str(records)]
        watchdog = await anyio.open_process(
            argv, stdout=subprocess.DEVNULL, stderr=None, env={}, cwd="/", start_new_session=True
        )
        try:
            yield cls(records, env)
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(reaper.reap, records)
                with suppress(ProcessLookupError):
                    watchdog.kill()
                await watchdog.aclose()

    @asynccontextmanager
    async def spawn(
        self,
        argv: Sequence[str],
        cwd: str | Path,
        env: Mapping[str, str],
        stdout: int | IO[bytes],
        stderr: IO[bytes],
        *,
        lasting: bool = False,
        leaves_nothing: bool = False,
    ) -> AsyncIterator[Process]:
        """Start a process. Leaving the block ends it and its descendants, unless it has exited by
        itself: a server that it left running on purpose then lasts as long as we do. With
        `leaves_nothing`, that is ended too."""
        mark = f"{self._records.name}/{next(self._numbers)}/"
        if lasting:  # found by the reaper only through its pid, for as long as it runs
            mark = f"lasting/{mark}"
        try:
            with anyio.CancelScope(shield=True):
                process = await anyio.open_process(
                    argv,
                    cwd=cwd,
                    env={**env, reaper.MARK: mark},
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
        except OSError as error:
            raise HostError(f"{error.strerror}: {error.filename or argv[0]}") from error
        entries = []
        self._busy[mark] = Path(cwd).resolve()
        try:
            with suppress(psutil.Error, OSError):  # if it exited or the disk is full, use the mark
                entries.append(reaper.entry_for(process.pid))
                (self._records / entries[0]).touch()
            yield process
        finally:
            with anyio.CancelScope(shield=True):
                has_exited = process.returncode in range(129)  # and not by a signal
                if leaves_nothing or not has_exited:
                    await anyio.to_thread.run_sync(reaper.end, entries, mark)
                with anyio.move_on_after(reaper.GRACE):
                    await process.aclose()
                del self._busy[mark]
                for entry in entries:
                    (self._records / entry).unlink(missing_ok=True)

    def which(self, command: str) -> str | None:
        """The absolute path of a program, as our children's PATH finds it."""
        found = shutil.which(Path(command).expanduser(), path=self.env.get("PATH"))
        return found and str(Path(found).absolute())

    async def leftovers(self, data_dir: Path) -> tuple[Leftover, ...]:
        search = (f"{self._records.name}/", dict(self._busy), data_dir.resolve())
        found = await anyio.to_thread.run_sync(reaper.strays, *search)
        return tuple(
            Leftover(pid, name, bool(reaper.BROWSER.search(name))) for pid, name in found.items()
        )

    async def capture(
        self,
        argv: Sequence[str],
        cwd: str | Path,
        seconds: float,
        env: Mapping[str, str] | None = None,
        *,
        stdin: bytes = b"",
        exact: bool = False,
    ) -> Completed:
        """Run to the end. The output is stdout, followed by stderr if the program failed.

        With `exact`, the output of a success is whole, and decoded as file names are.
        """
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            async with self.spawn(argv, cwd, {**self.env, **(env or {})}, out, err) as process:
                code = await _exit_status(process, seconds, stdin)
            out.seek(0)
            if exact and code == 0:
                return Completed(code, os.fsdecode(out.read()))
            output = out.read(MAX_OUTPUT).decode(errors="replace")
            return Completed(code, output if code == 0 else output + tail(err))

    def shell_launch(
        self, command: str, cwd: str, limits: commands.Limits | None = None
    ) -> tuple[list[str], dict[str, str]]:
        """The arguments and environment to `spawn` a project command with, confined by `limits`.

        Even an unconfined one gets no model keys, since it may run the agent's code.
        """
        argv = ["/bin/sh", "-c", command]
        env = {name: value for name, value in self.env.items() if not _MODEL_KEYS.match(name)}
        if limits is None:
            return argv, env
        env = limits.environment(env)
        return commands.wrap(argv, cwd, commands.rules_for(limits), env), env

    async def shell(
        self,
        command: str,
        cwd: str,
        seconds: float,
        limits: commands.Limits | None = None,
        *,
        lasting: bool = False,
    ) -> Completed:
        """Run a project command, and keep the end of its output."""
        argv, env = self.shell_launch(command, cwd, limits)
        with tempfile.TemporaryFile() as out:
            async with self.spawn(argv, cwd, env, out, out, lasting=lasting) as process:
                code = await _exit_status(process, seconds)
            return Completed(code, commands.explained(tail(out)) if limits and code else tail(out))


async def _exit_status(process: Process, seconds: float, stdin: bytes = b"") -> int | None:
    # Its output goes to files: a daemon that inherited a pipe would keep us waiting on it.
    assert process.stdin
    with anyio.move_on_after(seconds):
        with suppress(anyio.BrokenResourceError, ConnectionError):  # it need not read
            if stdin:
                await process.stdin.send(stdin)
            await process.stdin.aclose()
        await process.wait()
    return process.returncode


def tail(file: IO[bytes], size: int = 4000) -> str:
    """The last `size` characters at most, without terminal codes."""
    start = file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    text = plain(file.read())
    if start:  # its first word may be half of a secret, which could not be masked
        size = max(0, min(size, len(text) - 1))
    return masking.tail(text, size).strip()
