"""Works out what a confined command may read and write, and which variables it gets."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from relay.git.cli import common_dir, git_dir
from relay.sandbox import caches, credentials
from relay.workspace import Workspace

# In a git directory: what names programs for git to run, or redirects it to another directory.
_GIT_SETTINGS = ("config", "config.worktree", "hooks", "info", "commondir", "gitdir")
# In the shared git directory: what any worktree writes when it commits, fetches or cleans up.
_GIT_SHARED = ("objects", "refs", "logs", "reftable", "lfs", "rr-cache", "worktrees")
_GIT_SHARED_FILES = ("packed-refs", "shallow", "gc.log", "gc.pid")


@dataclass(frozen=True)
class FileLimits:
    """The longest listed path above a file decides. A file under none can be read but not written.

    Paths are resolved, and existed when the limits were made. Temporary space is not listed: each
    sandbox provides its own.
    """

    writable: tuple[Path, ...]
    read_only: tuple[Path, ...]  # exceptions inside a writable or a hidden path
    hidden: tuple[Path, ...]
    variables: Mapping[str, str]  # point package managers at the project's own caches

    is_secret = staticmethod(credentials.is_secret)

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """A confined command's environment: no secrets, and the project's own caches."""
        kept = {name: value for name, value in inherited.items() if not self.is_secret(name, value)}
        return {**kept, **self.variables}

    def can_read(self, path: Path) -> bool:
        return self._deciding(path) not in self.hidden

    def can_write(self, path: Path) -> bool:
        return self._deciding(path) in self.writable

    def _deciding(self, path: Path) -> Path | None:
        listed, real = {*self.writable, *self.read_only, *self.hidden}, _real(path)
        return next((above for above in (real, *real.parents) if above in listed), None)


def file_limits(
    workspace: Workspace,
    environ: Mapping[str, str],
    *,
    private: Sequence[Path],
    projects: Sequence[Path],
) -> FileLimits:
    """The limits for commands in a worktree. It creates the project's caches if they are missing.

    `private` is the router's config and state. `projects` are the directories that hold projects
    or their data: all of that is hidden, except what belongs to this workspace.
    """
    root, checkout = Path(workspace.root), Path(workspace.checkout)
    home = Path(environ.get("HOME") or Path.home())
    cache, shared = Path(workspace.data, "caches"), common_dir(checkout)
    variables = caches.prepare(cache, home, environ)
    own = (checkout, shared, Path(workspace.files))
    secret = _existing((*private, *credentials.stores(home, environ)))
    others = _existing(found for folder in projects for found in _without_home(folder, home))
    writable = _existing((root, shared, cache))
    read_only = _existing((*own, *_git_read_only(root, shared)))
    return FileLimits(
        writable,
        tuple(path for path in read_only if path not in writable),
        tuple(path for path in (*secret, *others) if path not in (*writable, *read_only)),
        variables,
    )


def _git_read_only(root: Path, shared: Path) -> Iterator[Path]:
    """Git's settings, and the state of every checkout but this worktree."""
    own = git_dir(root)
    yield root / ".git"
    yield from (own / name for name in _GIT_SETTINGS)
    for entry in shared.glob("*"):
        if entry.name not in (*_GIT_SHARED, *_GIT_SHARED_FILES) and entry.suffix != ".lock":
            yield entry
    yield from (record for record in shared.glob("worktrees/*") if _real(record) != own)


def _without_home(folder: Path, home: Path) -> Iterable[Path]:
    """`folder`, or the projects in it if it holds the home directory and so the user's tools."""
    if not _real(home).is_relative_to(_real(folder)):
        return [folder]
    return [repository.parent for repository in folder.glob("[!.]*/.git")]


def _existing(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(sorted({_real(path) for path in paths if os.access(path, os.F_OK)}))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
