"""Checksums of changes: the hashes of the added lines, less those of the removed lines.

Unlike a patch id, they ignore the lines around a change, and they add up. A squash has the sum of
its commits' checksums, and a revert has the negative.
"""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from anyio.to_thread import run_sync

from relay.git.cli import Git

_PATCH = (
    *("--patch", "--unified=0", "--text", "--no-renames", "--no-color", "--no-relative"),
    *("--no-ext-diff", "--no-textconv", "--submodule=short", "--src-prefix=a/", "--dst-prefix=b/"),
)
_LOG = ("--first-parent", "-m", "--reverse", "--no-show-signature", "--format=commit %H")


async def of_diff(git: Git, root: Path, old: str, new: str, paths: Sequence[str]) -> int:
    return sum((await _read(git, root, ("diff", old, new), paths)).values())


async def of_commits(
    git: Git, root: Path, commits: str, paths: Sequence[str], limit: int
) -> dict[str, int]:
    """The checksum of each first-parent commit that changes `paths`, the oldest first."""
    command = ("-c", "log.follow=false", "log", *_LOG, f"--max-count={limit}", commits)
    return await _read(git, root, command, paths)


async def _read(
    git: Git, root: Path, command: Sequence[str], paths: Sequence[str]
) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as scratch:  # the patches may be too large for memory
        file = Path(scratch, "patches")
        await git(root, "--literal-pathspecs", *command, *_PATCH, f"--output={file}", "--", *paths)
        return await run_sync(_add_up, file)


def _add_up(file: Path) -> dict[str, int]:
    sums: dict[str, int] = {}
    commit, header, is_in_hunk = "", b"", False
    with file.open("rb") as lines:
        for line in lines:
            if line.startswith(b"commit "):
                commit = line.split()[1].decode()
            elif line.startswith(b"diff "):
                header, is_in_hunk = line, False
            elif line.startswith(b"@@"):
                is_in_hunk = True
            elif is_in_hunk and line.startswith((b"+", b"-")):
                sign = 1 if line.startswith(b"+") else -1
                sums[commit] = sums.get(commit, 0) + sign * hash(header + line[1:])
    return sums
