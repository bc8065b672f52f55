"""Lists the files in a worktree that can be recreated. Anything not listed must be kept."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from relay.git import files, submodules
from relay.git.cli import Git
from relay.git.layout import git_dir
from relay.sandbox import placeholders

_DEPENDENCIES_AND_CACHES = frozenset(
    {
        *("node_modules", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".vite"),
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox"),
        *(".gradle", ".dart_tool"),
    }
)
_CACHE_FILES = frozenset({".DS_Store", ".eslintcache", "tsconfig.tsbuildinfo"})
# Safe to delete only in a worktree where nothing but the project's checks has run.
_CHECK_OUTPUT = frozenset({"dist", "build", "target", "coverage", "htmlcov", ".coverage"})
_VENV = frozenset(
    {"pyvenv.cfg", "bin", "lib", "lib64", "include", "share", "etc", "man"}
    | {".gitignore", ".lock", "CACHEDIR.TAG"}
)


@dataclass
class Inventory:
    """The files that are safe to delete, relative to the worktree's root."""

    committed: list[str] = field(default_factory=list)  # files that git can check out again
    rebuildable: list[str] = field(default_factory=list)  # dependencies and caches
    # Whether a new checkout, with the kept files moved into it, would be the same as this one.
    is_restorable: bool = True


async def take(git: Git, root: Path, *, only_checks_ran: bool = False) -> Inventory:
    found, tracked = Inventory(), set[str]()
    # Skip a submodule that has its own `.git` directory: it is kept whole.
    linked = [p async for p in submodules.populated(git, root) if (root / p / ".git").is_file()]
    for path in (Path(), *linked):
        tracked |= await _add_tracked(git, root, path, found)
    for path in linked:  # a submodule's local branch and stash names would be lost
        if await git(
            root / path, "rev-list", "-1", "--all", "--not", "HEAD", "--remotes", "--tags"
        ):
            found.is_restorable = False
    known = _DEPENDENCIES_AND_CACHES | _CACHE_FILES
    if only_checks_ran:
        known |= _CHECK_OUTPUT
    await anyio.to_thread.run_sync(_add_untracked, root, tracked, known, found)
    return found


async def _add_tracked(git: Git, root: Path, path: Path, found: Inventory) -> set[str]:
    """Add one repository's unchanged files to `found`. Return all tracked files and folders."""
    repository = root / path
    changed, names = await git.changed(repository), set()
    for line in await git.paths(repository, "ls-files", "-z", "--stage", "-v"):
        about, _, name = line.partition("\t")
        tag, mode, *_ = about.split()
        # `git status` does not look at a skip-worktree or an assume-unchanged file.
        if tag != "H" and os.path.lexists(repository / name):
            changed.add(name)
        if mode != submodules.GITLINK:
            names.add(name)
    changed |= await files.hidden_by_filters(git, repository, names - changed)
    found.committed += [str(path / name) for name in (".git", *names - changed)]
    is_bisecting = (git_dir(repository) / "BISECT_LOG").exists()
    if changed or is_bisecting or files.has_unfinished_command(repository):
        found.is_restorable = False
    whole = {path / name for name in (".git", *names)}
    folders = {file.parent for file in whole}
    return set(map(str, whole.union(folders, *(folder.parents for folder in folders))))


def _add_untracked(
    root: Path, tracked: Collection[str], known: Collection[str], found: Inventory
) -> None:
    folders = [root]
    while folders:
        for entry in folders.pop().iterdir():
            name = str(entry.relative_to(root))
            is_folder = entry.is_dir() and not entry.is_symlink()
            if is_folder and not os.access(entry, os.R_OK | os.W_OK | os.X_OK):
                found.is_restorable = False  # no access (Docker does this), so cannot be moved
            elif name in tracked:
                if is_folder:
                    folders.append(entry)
            elif is_folder and (entry / ".git").exists():
                continue  # a nested repository
            elif (
                entry.name in known
                or placeholders.is_placeholder(entry)
                or (is_folder and _is_venv_or_cache(entry))
            ):
                found.rebuildable.append(name)
            elif is_folder:
                folders.append(entry)


def _is_venv_or_cache(folder: Path) -> bool:
    if (folder / "pyvenv.cfg").is_file():  # `python -m venv .` makes one among the user's files
        return all(entry.name in _VENV for entry in folder.iterdir())
    return (folder / "CACHEDIR.TAG").is_file()
