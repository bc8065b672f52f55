"""Works out what a confined command may read and write, and which variables it gets."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from relay.git.layout import common_dir, git_dir
from relay.sandbox import caches, credentials
from relay.workspace import Workspace

_OUR_PACKAGE = Path(__file__).resolve().parents[1]
# In a git directory: what names programs for git to run, or redirects it to another directory.
_GIT_SETTINGS = ("config", "config.worktree", "hooks", "info", "commondir", "gitdir")
# In the shared git directory: what any worktree writes when it commits, fetches or cleans up.
_GIT_SHARED = (
    *("objects", "refs", "logs", "reftable", "lfs", "rr-cache", "worktrees"),
    *("packed-refs", "shallow", "gc.log", "gc.pid"),
)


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
    home: Path = Path()

    is_secret = staticmethod(credentials.is_secret)

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """A confined command's environment: no secrets, and the project's own caches."""
        kept = {name: value for name, value in inherited.items() if not self.is_secret(name, value)}
        return {**kept, **self.variables}

    def can_read(self, path: Path) -> bool:
        return self._deciding(path) not in map(str, self.hidden)

    def can_write(self, path: Path) -> bool:
        return self._deciding(path) in map(str, self.writable)

    def hides_part_of(self, directory: Path) -> bool:
        real = _real(directory)
        return any(path.is_relative_to(real) for path in self.hidden)

    def _deciding(self, path: Path) -> str:
        """The longest listed path above `path`, or "". Text is quicker to cut than a `Path`."""
        above = os.path.realpath(path)
        while above and above not in self._listed:
            above = above.rpartition("/")[0] or ("" if above == "/" else "/")
        return above

    @cached_property
    def _listed(self) -> set[str]:
        return set(map(str, (*self.writable, *self.read_only, *self.hidden)))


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
    copies = Path(workspace.data, "sandbox")
    packages = caches.prepare(cache, copies, home, environ)
    secret = _existing((*private, *credentials.stores(home, environ), *packages.with_tokens))
    others = _existing(found for folder in projects for found in _without_home(folder, home))
    writable = _existing((root, shared, cache))
    tools = (tool for tool in _tools(environ) if any(map(tool.is_relative_to, others)))
    own = (checkout, Path(workspace.files), copies, *tools)
    # A command can leave a link among git's files. It must not make a hidden place readable.
    unprotected = FileLimits(writable, (), (*secret, *others), {})
    read_only = _existing((*own, *filter(unprotected.can_write, _git_read_only(root, shared))))
    return FileLimits(
        writable,
        tuple(path for path in read_only if path not in writable),
        tuple(path for path in (*secret, *others) if path not in (*writable, *read_only)),
        packages.variables,
        home,
    )


def _git_read_only(root: Path, shared: Path) -> Iterator[Path]:
    """Git's settings, and the state of every checkout but this worktree."""
    own = git_dir(root)
    yield root / ".git"
    for directory in (own, *_submodule_directories(own / "modules")):
        yield from (directory / name for name in _GIT_SETTINGS)
    for entry in shared.glob("*"):
        if entry.name not in _GIT_SHARED and not _is_temporary(entry):
            yield entry
    yield from (record for record in shared.glob("worktrees/*") if _real(record) != own)


def _is_temporary(entry: Path) -> bool:
    """Whether it is about to be deleted. A placeholder in its place would then stop git."""
    return entry.suffix in (".lock", ".new", ".partial") or entry.name == "commondir"


def _submodule_directories(folder: Path) -> Iterator[Path]:
    """The git directories under a `modules` folder. A submodule's name may have slashes."""
    for entry in folder.glob("*/"):
        if entry.is_symlink():
            continue
        is_git_directory = (entry / "HEAD").is_file()
        if is_git_directory:
            yield entry
        yield from _submodule_directories(entry / "modules" if is_git_directory else entry)


def _tools(environ: Mapping[str, str]) -> Iterator[Path]:
    """The installed programs, which may be kept among the projects: ours, and those on PATH."""
    yield from (_real(Path(sys.prefix)), _real(Path(sys.base_prefix)), _OUR_PACKAGE)
    for entry in environ.get("PATH", "").split(os.pathsep):
        if (folder := Path(entry)).is_absolute():
            is_installation = folder.name == "bin" and not os.access(folder / "../.git", os.F_OK)
            yield _real(folder.parent if is_installation and _has_lib(folder.parent) else folder)


def _has_lib(folder: Path) -> bool:
    return os.access(folder / "lib", os.F_OK)


def _without_home(folder: Path, home: Path) -> Iterable[Path]:
    """`folder`, or the projects in it if it holds the home directory and so the user's tools."""
    if not _real(home).is_relative_to(_real(folder)):
        return [folder]
    return [repository.parent for repository in folder.glob("[!.]*/.git")]


def _existing(paths: Iterable[str | Path]) -> tuple[Path, ...]:
    return tuple(sorted({_real(path) for path in paths if os.access(path, os.F_OK)}))


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
