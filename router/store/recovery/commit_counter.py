"""Counts commits in a file beside the database, so that an older copy of it can be detected."""

from __future__ import annotations

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from relay import atomic

COMMITS = "commits"  # the mark in which the database keeps the same count
RECENT = 600  # seconds


class CommitCounter:
    def __init__(self, folder: Path) -> None:
        self._counter, self._id = folder / "commits", folder / "state_id"

    def state_id(self) -> str:
        """A random id of this state directory, created on first use."""
        if not self._id.exists():
            atomic.write(self._id, secrets.token_hex(16).encode())
        return self._id.read_text(encoding="ascii", errors="replace")

    def commits(self) -> int:
        return self._read()[0]

    def record(self, commits: int) -> None:
        """Write the count. Call it after the commit, so that it can lag but never lead."""
        with suppress(OSError):
            descriptor = os.open(self._counter, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                os.write(descriptor, f"{commits:020} {time.time():020.3f}\n".encode())
            finally:
                os.close(descriptor)

    def is_fresh(self) -> bool:
        """Whether a bot wrote this very file minutes ago. A copy has a later change time."""
        written = self._read()[1]
        is_recent = 0 <= time.time() - written < RECENT
        return is_recent and abs(self._counter.stat().st_ctime - written) < 1

    def _read(self) -> tuple[int, float]:
        try:
            commits, written = self._counter.read_bytes().split()
            return int(commits), float(written)
        except (FileNotFoundError, ValueError):
            return 0, 0
