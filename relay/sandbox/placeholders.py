"""Recognises and removes the placeholders of Claude Code's sandbox.

To keep a command from creating a protected file, the sandbox mounts `/dev/null` on its name. From
outside, the mount point is an empty, read-only file, which git never makes.
"""

from __future__ import annotations

import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from relay.processes import reaper

_FILES = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc"),
    *(".gitconfig", ".gitmodules", ".mcp.json", ".ripgreprc"),
)
_FOLDERS = (".claude", ".idea", ".vscode")
_IN_CLAUDE = (
    *("agents", "commands", "hooks", "output-styles", "routines", "skills", "workflows"),
    *("launch.json", "loop.md", "scheduled_tasks.json", "settings.json", "settings.local.json"),
)
# Relative to a command's working directory.
NAMES = (*_FILES, *(f".claude/{name}" for name in _IN_CLAUDE), *_FOLDERS)
CONFIG_LOCK = "config.lock"  # in the shared git directory
DENIED_IN_GIT = ("config.worktree", "hooks", "modules")  # the user's git would run what they name
IN_GIT = (CONFIG_LOCK, *DENIED_IN_GIT, "objects/info/alternates")  # in a git directory
_BASE_NAMES = frozenset(PurePosixPath(name).name for name in (*NAMES, *IN_GIT))


def is_placeholder(path: Path) -> bool:
    if path.name not in _BASE_NAMES:
        return False
    try:
        found = path.lstat()
    except OSError:
        return False
    return stat.S_ISREG(found.st_mode) and not found.st_size and not found.st_mode & 0o333


def is_protected(name: str) -> bool:
    """Whether the sandbox may keep commands from writing this path of a repository."""
    path = PurePosixPath(name.lower())
    return path.name in _FILES or not set(_FOLDERS).isdisjoint(path.parts)


def without(root: Path, names: Iterable[str]) -> list[str]:
    """The `names`, relative to `root`, that are not placeholders."""
    return [name for name in names if not is_placeholder(root / name)]


def remove(paths: Iterable[Path]) -> bool:
    """Delete the placeholders among `paths`. False if a running sandbox still needs one."""
    found = [path for path in paths if is_placeholder(path)]
    mounted = reaper.arguments_of("bwrap") if found else set()
    unused = [path for path in found if mounted.isdisjoint((str(path), str(path.resolve())))]
    for path in unused:
        with suppress(OSError):
            path.unlink()
    return unused == found
