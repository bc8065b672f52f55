"""Hides the sandbox's placeholders from the agent's git, and removes those that a kill leaves.

`git add -A` fails on a placeholder. Each worktree gets an ignore file: the user's global one, plus
the placeholders' names that no real file has. Only the agent's git is told of it.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from relay import atomic
from relay.git.cli import Git
from relay.git.layout import common_dir, git_dir, root_of
from relay.run_git.files import RunGitFiles
from relay.sandbox import placeholders
from relay.workspace import Workspace

_SCRATCH = b"**/.claude/.cc-writes/"  # mounted, so `git stash -u` would fail to remove it


class PlaceholderIgnores:
    """The ignore files of one run: for its worktree, and for those of its subagents."""

    def __init__(self, git: Git, workspace: Workspace, environ: Mapping[str, str]) -> None:
        self._git, self._files, self._environ = git, RunGitFiles.of(workspace), environ
        self._subdir = Path(workspace.subdir)
        self._shared = common_dir(Path(workspace.checkout)).resolve()
        self._folders: dict[Path, set[Path]] = {}  # where commands have started, by worktree
        self._global_rules: bytes | None = None

    async def update(self, cwd: Path) -> None:
        """Call before each command. `cwd` is where it starts."""
        if self._global_rules is None:
            self._global_rules = await self._read_global_rules()
        self._add(self._files.root / self._subdir)
        self._add(cwd)
        config, settings_folder = [], self._files.settings.resolve()
        for root, folders in self._folders.items():
            names = {str(folder / name) for folder in folders for name in placeholders.NAMES}
            names -= {".claude", str(self._subdir / ".claude")}  # commands may add files to these
            rules = settings_folder / f"ignore-{git_dir(root).name}"
            atomic.write_if_changed(
                rules, b"\n".join([self._global_rules, _SCRATCH, *_patterns(root, names), b""])
            )
            # Otherwise git takes a placeholder outside the sparse checkout for a changed file.
            settings = "[sparse]\nexpectFilesOutsideOfPatterns = true\n"
            settings += f"[core]\nexcludesFile = {_quoted(str(rules))}\n"
            included = settings_folder / f"config-{git_dir(root).name}"
            atomic.write_if_changed(included, os.fsencode(settings))
            condition = _quoted(f"gitdir:{_literal(str(git_dir(root)))}")
            config.append(f"[includeIf {condition}]\npath = {_quoted(str(included))}\n")
        atomic.write_if_changed(settings_folder / "config", os.fsencode("".join(config)))
        self._record_folders()

    def _add(self, cwd: Path) -> None:
        """Note the working directory and those above it, in the worktree that holds it."""
        roots = (above for above in (cwd, *cwd.parents) if root_of(above) == above)
        for root in roots:
            if git_dir(root).parent == self._shared / "worktrees":
                inner = cwd.relative_to(root)
                folders = self._folders.setdefault(root.resolve(), set())
                folders.update((inner, *inner.parents, self._subdir))
                return

    def _record_folders(self) -> None:
        paths = {
            str(root / folder / name)
            for root, folders in self._folders.items()
            for folder in folders
            for name in placeholders.NAMES
        }
        for directory in (self._shared, *map(git_dir, self._folders)):
            paths.update(str(directory / name) for name in placeholders.IN_GIT)
        paths.update(_recorded(self._files))
        atomic.write_if_changed(self._files.placeholders, json.dumps(sorted(paths)).encode())

    async def _read_global_rules(self) -> bytes:
        home = Path(self._environ.get("HOME") or Path.home())
        default = Path(self._environ.get("XDG_CONFIG_HOME") or home / ".config", "git/ignore")
        # Asked in the shared directory: the agent cannot change what is configured there.
        named = await self._git.maybe(self._shared, "config", "--type=path", "core.excludesFile")
        with suppress(OSError):
            return (self._shared.parent / (named or default)).read_bytes()
        return b""


def remove_leftovers(files: RunGitFiles) -> None:
    """Remove the placeholders and the lock that a killed command has left."""
    if placeholders.remove(map(Path, _recorded(files))):
        files.placeholders.unlink(missing_ok=True)


def _recorded(files: RunGitFiles) -> list[str]:
    with suppress(FileNotFoundError, ValueError):
        return list(json.loads(files.placeholders.read_bytes()))
    return []


def _patterns(root: Path, names: Iterable[str]) -> list[bytes]:
    """Rules for the names that hold no real file."""
    return [
        os.fsencode(f"/{_literal(name)}")
        for name in sorted(names)
        if "\n" not in name and _is_unused(root / name)
    ]


def _is_unused(path: Path) -> bool:
    if path.is_dir():
        return all(
            entry.is_dir() or placeholders.is_placeholder(entry) for entry in path.rglob("*")
        )
    return placeholders.is_placeholder(path) or not os.path.lexists(path)


def _literal(text: str) -> str:
    return re.sub(r"([*?\[\\])", r"\\\1", text)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
