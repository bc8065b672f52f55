"""Copies a checkout's untracked files to worktrees, and finds private ones in commits."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from relay import atomic
from relay.git import env_copies
from relay.git.cli import Git
from relay.git.layout import common_dir
from relay.secrets.env_files import is_env_file
from relay.workspace import Workspace

INCLUDE_LIST = ".worktreeinclude"
# Claude Code's personal files must never be committed, even if the user has not ignored them.
_EXCLUDED = ("/.cc/", "/.claude/worktrees/", "CLAUDE.local.md", "**/.claude/settings.local.json")
_AGENT_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".mcp.json", ".claude")
_MOST_COMPARED, _LARGEST_COMPARED = 200, 1024 * 1024  # limits on comparing files' contents


def exclude_ours(checkout: Path) -> None:
    exclude(checkout, _EXCLUDED)


def exclude(checkout: Path, patterns: Collection[str]) -> None:
    """Have git ignore these in every worktree, with no change to a tracked file."""
    file = (common_dir(checkout) / "info/exclude").resolve()
    before = file.read_bytes() if file.exists() else b""
    if missing := [line for line in map(str.encode, patterns) if line not in before.splitlines()]:
        file.parent.mkdir(exist_ok=True)
        atomic.write(file, b"\n".join([before, *missing, b""]), 0o644)


async def copy_into(git: Git, workspace: Workspace) -> None:
    """Copy the checkout's untracked files that a worktree needs, replacing nothing."""
    _copy(workspace, await _listed(git, workspace))
    if workspace.iteration:
        wanted = await _agent_files_and_hooks(git, Path(workspace.checkout))
        _copy(workspace, [name for name in wanted if name.endswith("/.gitignore")])
        # Copy only what the worktree ignores too: anything else would get committed there.
        _copy(workspace, await git.ignored(workspace.root, wanted))
        _copy(workspace, await _adopted_documents(git, workspace))


async def copy_env_files(git: Git, workspace: Workspace) -> None:
    """Copy the `env_files` that the worktree lacks, unless they would get committed there."""
    missing = [
        name
        for name in env_copies.recorded(workspace)
        if Path(workspace.checkout, name).is_file() and not Path(workspace.root, name).exists()
    ]
    _copy(workspace, await git.ignored(workspace.root, missing))


async def copied(git: Git, workspace: Workspace) -> list[str]:
    """The files that every worktree of this project gets from the checkout."""
    checkout = Path(workspace.checkout)
    return [*await included(git, workspace), *await _agent_files_and_hooks(git, checkout)]


async def included(git: Git, workspace: Workspace) -> list[str]:
    """The private files that worktrees get: those of `.worktreeinclude` and of `env_files`."""
    env_files = await git.ignored(workspace.checkout, env_copies.recorded(workspace))
    return sorted({*await _listed(git, workspace), *env_files})


async def _listed(git: Git, workspace: Workspace) -> list[str]:
    """The untracked files that `.worktreeinclude` matches, relative to the repository root."""
    if not _include_lists(workspace):
        return []
    wanted = ("--others", "--ignored", f"--exclude-per-directory={INCLUDE_LIST}")
    return await git.paths(workspace.checkout, "ls-files", "-z", *wanted)


async def named_by_list(git: Git, workspace: Workspace, names: Collection[str]) -> set[str]:
    """The `names` that `.worktreeinclude` or `env_files` has, in any case. They need not exist."""
    env_files = {name.casefold() for name in env_copies.recorded(workspace)}
    named = {name for name in names if name.casefold() in env_files}
    if not (names and (lists := _include_lists(workspace))):
        return named
    with tempfile.TemporaryDirectory() as blank:
        await git(blank, "init", "--quiet", "--template=")
        await git(blank, "config", "core.ignoreCase", "true")
        await git(blank, "config", "core.excludesFile", os.devnull)
        for file in lists:
            rules = Path(blank, file.relative_to(workspace.checkout)).with_name(".gitignore")
            rules.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, rules)
        return named | await git.ignored(blank, names)


async def private_among(git: Git, workspace: Workspace, names: Collection[str]) -> set[str]:
    """The env files, and those that `.worktreeinclude` or `env_files` names."""
    env_files = {name for name in names if is_env_file(Path(name).name)}
    return env_files | await named_by_list(git, workspace, names)


async def is_listed(git: Git, workspace: Workspace, file: Path) -> bool:
    """Whether `.worktreeinclude` or `env_files` names this file in the worktree."""
    name = str(file.relative_to(Path(workspace.root).resolve()))
    return bool(await named_by_list(git, workspace, [name]))


async def leaked(git: Git, workspace: Workspace, fork: str, head: str) -> set[str]:
    """The private files that any commit after `fork` holds, under their own name or another.

    Every commit counts: one that deletes a secret leaves it in the history.
    """
    checkout, commits = Path(workspace.checkout), f"{fork}..{head}"
    options = ("-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A", "-c")
    added = set(await git.paths(checkout, "log", *options, "--no-show-signature", commits, "--"))
    private = {name for name in await included(git, workspace) if (checkout / name).is_file()}
    # A list may also match a file that is meant to be committed, such as `.env.example`.
    suspects = await private_among(git, workspace, added)
    found = (added & private) | await git.ignored(checkout, suspects)
    private |= {name for name in await git.all_ignored(checkout) if is_env_file(Path(name).name)}
    return found | await _renamed_copies(git, checkout, commits, private)


def _copy(workspace: Workspace, names: Collection[str]) -> None:
    root = Path(workspace.root).resolve()
    for name in names:
        source, target = Path(workspace.checkout, name), root / name
        # A committed link to a folder must not lead a private file out of the worktree.
        is_inside = Path(os.path.realpath(target)).is_relative_to(root)
        if source.is_file() and is_inside and not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            atomic.copy(source, target)


async def _renamed_copies(git: Git, checkout: Path, commits: str, names: set[str]) -> set[str]:
    sizes = {n: (checkout / n).stat().st_size for n in names if (checkout / n).is_file()}
    small = sorted(name for name, size in sizes.items() if 0 < size <= _LARGEST_COMPARED)
    if not small:
        return set()
    blobs = (await git(checkout, "hash-object", "--", *small[:_MOST_COMPARED])).split()
    objects = (await git(checkout, "rev-list", "--objects", commits, "--")).splitlines()
    return {path for name, _, path in (line.partition(" ") for line in objects) if name in blobs}


async def _agent_files_and_hooks(git: Git, checkout: Path) -> list[str]:
    """The ignored files that are Claude Code's instructions or settings, or git hooks (husky)."""
    entries = [checkout / name for name in await git.all_ignored(checkout)]
    if not entries:
        return []
    wanted = [e for e in entries if not set(_AGENT_FILES).isdisjoint(e.relative_to(checkout).parts)]
    hooks = await git.maybe(checkout, "config", "--type=path", "core.hooksPath")
    if hooks and not Path(hooks).is_absolute():  # git looks for those in each worktree
        folder = Path(os.path.normpath(checkout / hooks))
        wanted += [entry for entry in entries if entry.is_relative_to(folder)]
        if any(map(folder.is_relative_to, entries)):
            wanted.append(folder)
    return [str(file.relative_to(checkout)) for entry in wanted for file in _files(entry)]


async def _adopted_documents(git: Git, workspace: Workspace) -> list[str]:
    folder = Path(workspace.subdir, "features", workspace.iteration)
    if not Path(workspace.checkout, folder).exists():
        return []
    listing = ("ls-files", "-z", "--others", "--", f":(literal){folder}")
    return await git.paths(workspace.checkout, *listing)


def _files(entry: Path) -> Iterator[Path]:
    if entry.is_file():
        yield entry
    elif entry.is_dir() and entry.parts[-2:] != (".claude", "worktrees"):
        for inner in entry.iterdir():
            if inner.name not in (".git", "node_modules") and not _links_to_ancestor(inner):
                yield from _files(inner)


def _links_to_ancestor(link: Path) -> bool:
    return link.is_symlink() and link.parent.resolve().is_relative_to(os.path.realpath(link))


def _include_lists(workspace: Workspace) -> set[Path]:
    """The `.worktreeinclude` files of the repository and, in a monorepo, of the package."""
    files = (Path(folder, INCLUDE_LIST) for folder in (workspace.checkout, workspace.project))
    return {file for file in files if file.is_file()}
