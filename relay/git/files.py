"""Compares, writes and deletes chosen files of a checkout, and leaves the others alone."""

from __future__ import annotations

import filecmp
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from relay.git.cli import Git
from relay.git.layout import git_dir
from relay.host import HostError

# A temporary index must not write shared index files into the repository.
UNSPLIT = ("-c", "core.splitIndex=false")
NAMES_ON_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
# What git leaves during a command that stopped halfway, and the command whose `--quit` clears it.
UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "sequencer": "cherry-pick",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "MERGE_HEAD": "merge",
}


@contextmanager
def temporary_index(copy_from: Path | None = None) -> Iterator[dict[str, str]]:
    """The environment for an index of its own: empty, or a copy of the checkout `copy_from`'s."""
    with tempfile.TemporaryDirectory() as scratch:
        index = f"{scratch}/index"
        if copy_from:
            with suppress(FileNotFoundError):
                shutil.copy2(git_dir(copy_from) / "index", index)
        yield {"GIT_INDEX_FILE": index}


def has_unfinished_command(root: Path) -> bool:
    return any((git_dir(root) / mark).exists() for mark in UNFINISHED)


def is_file(root: Path, name: str) -> bool:
    """Whether git sees a file or symlink here. Paths under a symlinked folder do not count."""
    if any((root / parent).is_symlink() for parent in Path(name).parents[:-1]):
        return False
    path = root / name
    return os.path.lexists(path) and (path.is_symlink() or not path.is_dir())


def is_blocked(root: Path, name: str) -> bool:
    """Whether writing this file would destroy another: one in place of its folder, or inside it."""
    if any(is_file(root, str(parent)) for parent in Path(name).parents[:-1]):
        return True
    path = root / name
    is_folder = path.is_dir() and not path.is_symlink()
    return is_folder and any(inner.is_symlink() or not inner.is_dir() for inner in path.rglob("*"))


async def differing(git: Git, root: Path, old: str, new: str) -> set[str]:
    """The files that differ between two trees. Submodules are left out."""
    options = ("-r", "-z", "--name-only", "--no-renames", "--ignore-submodules")
    return set(await git.paths(root, "diff-tree", *options, old, new, "--"))


async def hidden_by_filters(
    git: Git, root: Path, names: Collection[str], env: Mapping[str, str] | None = None
) -> set[str]:
    """The files with content that a clean filter keeps out of the index, as notebook output is."""
    fields = (await git(root, "check-attr", "-z", "--stdin", "filter", names=names)).split("\0")
    filtered = {
        name
        for name, kind in zip(fields[::3], fields[2::3], strict=False)
        if kind not in ("unspecified", "unset", "lfs") and (root / name).is_file()
    }
    if not filtered:
        return set()
    with tempfile.TemporaryDirectory() as scratch:
        with suppress(HostError):  # a file that cannot be checked out again counts as hidden
            options = (f"--prefix={scratch}/", "-z", "--stdin")
            await git(root, "checkout-index", *options, names=filtered, env=env)
        same, _, _ = filecmp.cmpfiles(root, scratch, filtered, shallow=False)
    return filtered - set(same)


def delete(root: Path, names: Collection[str]) -> None:
    """Delete these files, and the folders that this leaves empty."""
    for name in names:
        if is_file(root, name):
            (root / name).unlink()
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (root / parent).rmdir()


async def write(git: Git, root: Path, tree: str, names: set[str]) -> set[str]:
    """Write these files of `tree` to disk. Returns those that were skipped as blocked."""
    blocked = {name for name in names if is_blocked(root, name)}
    if free := sorted(names - blocked):
        with temporary_index() as env:
            await git(root, *UNSPLIT, "read-tree", tree, env=env)
            await git(root, "checkout-index", "--force", "-z", "--stdin", names=free, env=env)
    return blocked


async def reset_index(git: Git, root: Path, tree: str, names: Collection[str]) -> None:
    """Stage these paths as they are in `tree`."""
    if names:  # with none, git would reset the whole index
        reset = ("--literal-pathspecs", "reset", "--quiet", *NAMES_ON_STDIN)
        await git(root, *reset, tree, "--", names=names)


async def put(git: Git, root: Path, names: set[str], *, on_disk: str, staged: str) -> None:
    """Make these paths match one tree on disk, and another in the index."""
    existing = names & set(await git.paths(root, "ls-tree", "-r", "-z", "--name-only", on_disk))
    delete(root, names - existing)
    await write(git, root, on_disk, existing)
    await reset_index(git, root, staged, names)
    await git.maybe(root, "update-index", "-q", "--refresh")
