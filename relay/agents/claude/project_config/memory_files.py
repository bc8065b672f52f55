"""Finds the instructions that Claude Code reads at its start: CLAUDE.md, and what goes with it."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MOST_FILES, MOST_READ = 500, 256 * 1024  # in all, and bytes of each

_NAMES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md")
_IMPORT = re.compile(rb"(?<!\S)@([\w./~-]\S*)")


def modified_times(cwd: Path, claude_home: Path, home: Path) -> dict[Path, int]:
    """When each of the files that exist was last written, imported ones included."""
    waiting = list(itertools.islice(_named(cwd, claude_home), MOST_FILES))
    times: dict[Path, int] = {}
    while waiting and len(times) < MOST_FILES:
        with suppress(OSError, ValueError):
            if (file := waiting.pop()).is_file() and (file := file.resolve()) not in times:
                times[file] = file.stat().st_mtime_ns
                waiting += _imports(file, home)
    return times


def _named(cwd: Path, claude_home: Path) -> Iterator[Path]:
    yield claude_home / "CLAUDE.md"
    for directory in (cwd, *cwd.parents):
        yield from (directory / name for name in _NAMES)
    for folder in (claude_home, cwd / ".claude"):
        yield from folder.glob("rules/**/*.md")


def _imports(file: Path, home: Path) -> list[Path]:
    with file.open("rb") as opened:
        names = map(os.fsdecode, _IMPORT.findall(opened.read(MOST_READ)))
    return [home / name[2:] if name.startswith("~/") else file.parent / name for name in names]
