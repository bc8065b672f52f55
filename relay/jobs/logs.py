"""Keeps the end of a job's output on disk, in a bounded amount of space."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

import anyio

from relay import masking
from relay.processes.output import plain
from relay.sandbox import commands
from relay.workspace import Workspace

MAX_LOG = 1024 * 1024  # bytes; a log that would pass this keeps its newer half
LOGS_KEPT = 30  # in a project
_CHUNK, _PAUSE = 64 * 1024, 0.01  # so a job that floods its output is slowed, and we are not


def path_of(workspace: Workspace, number: int) -> Path:
    """It lies outside the directories that the agent can write."""
    return Path(workspace.data, "jobs", f"{number}.log")


def create(file: Path, in_use: set[Path]) -> None:
    """Make an empty log, and delete the project's oldest ones that are not `in_use`."""
    file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    file.write_bytes(b"")
    by_age = sorted(file.parent.glob("*.log"), key=lambda log: (len(log.name), log.name))
    for old in set(by_age[:-LOGS_KEPT]) - in_use:
        old.unlink()


async def copy(pipe: int, file: Path) -> None:
    """Append all that comes through the pipe, until its last writer has closed it."""
    while True:
        await anyio.wait_readable(pipe)
        if not (chunk := os.read(pipe, _CHUNK)):
            return
        with suppress(OSError):  # a full disk loses output, and leaves the job running
            _append(file, chunk)
        await anyio.sleep(_PAUSE)


def tail(file: Path, characters: int) -> str:
    """The end of a log, without colours or other terminal codes. Empty if the log is gone."""
    if not file.exists():
        return ""
    return masking.tail(plain(file.read_bytes()), characters).strip()


def explain_limits(file: Path) -> None:
    """Add a note on the sandbox to the log of a failed job, if that may be why it failed."""
    with suppress(OSError):
        output = tail(file, 4000)
        _append(file, commands.explained(output).removeprefix(output).encode())


def _append(file: Path, chunk: bytes) -> None:
    if file.stat().st_size + len(chunk) > MAX_LOG:
        newer_half = file.read_bytes()[-MAX_LOG // 2 :]
        # From the start of a line: half of a secret would not be recognised and masked.
        file.write_bytes(newer_half.partition(b"\n")[2])
    with file.open("ab") as log:
        log.write(chunk)
