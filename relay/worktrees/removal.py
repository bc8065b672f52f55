"""The only module that removes worktrees. It deletes only files listed as safe to recreate.

A removal records its plan, and then renames the worktree out of the way. So a crash leaves either
the whole worktree or a removal that `finish` completes.
"""

from __future__ import annotations

import errno
import filecmp
import itertools
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import anyio

from relay import atomic
from relay.git.layout import git_dir
from relay.worktrees.inventory import Inventory
from relay.worktrees.worktree import Worktree

_PLAN = "hermes-removal"


@dataclass(frozen=True)
class _Plan:
    delete: list[str]
    keep_in: str


async def remove(tree: Worktree, found: Inventory, copies: Iterable[str]) -> None:
    """Delete the files in `found`, and `copies` that equal the checkout's. Keep the rest.

    The caller must first copy out the submodules' commits: their repositories are deleted too.
    """

    def begin() -> None:
        same = [name for name in copies if is_copy(tree.root / name, tree.checkout / name)]
        plan = _Plan([*found.committed, *found.rebuildable, *same], str(free_name(tree.kept)))
        atomic.write(git_dir(tree.root) / _PLAN, json.dumps(asdict(plan)).encode())
        tree.root.rename(tree.beside("removing"))
        finish(tree)

    await anyio.to_thread.run_sync(begin)


def finish(tree: Worktree) -> None:
    """Complete an interrupted removal, and unregister a worktree that no longer exists."""
    record, leaving = tree.record(), tree.beside("removing")
    plan = _plan_in(record)
    if leaving.exists():
        for name in plan.delete if plan else ():
            _delete(leaving, name, tree)
        if any(_files(leaving)):
            move(leaving, Path(plan.keep_in) if plan else free_name(tree.kept), overwrite=False)
        else:
            discard(leaving, tree)
    if record and tree.root.exists():  # it was cut off before the rename
        (record / _PLAN).unlink(missing_ok=True)
    elif record:
        if not plan and (record / "modules").exists():  # it was deleted by hand
            kept = free_name(tree.kept.with_name(f"{tree.root.name}-submodules"))
            move(record / "modules", kept, overwrite=False)
        _forget(record)
    _empty_trash(tree)


def trim(tree: Worktree, found: Inventory) -> None:
    """Delete only the worktree's dependencies and caches, and record its remaining size."""
    if found.rebuildable:
        tree.mark("set-up").unlink(missing_ok=True)
    for name in found.rebuildable:
        with suppress(OSError):
            discard(tree.root / name, tree)
    atomic.write(tree.mark("archived"), str(size(tree.root)).encode())


def kept_bytes(data: Path) -> int:
    """The space that a project's removed and archived worktrees still take."""
    marks = (git_dir(root) / "hermes-archived" for root in data.glob("worktrees/[!.]*"))
    return size(data / "kept") + sum(int(mark.read_bytes()) for mark in marks if mark.exists())


def kept_in(data_dir: Path) -> dict[Path, int]:
    """`kept_bytes` for each project's data folder, leaving out those with none."""
    sizes = {folder: kept_bytes(folder) for folder in sorted(data_dir.glob("*/"))}
    return {folder: size for folder, size in sizes.items() if size}


def remove_unfinished(tree: Worktree) -> None:
    """Remove a worktree whose creation was interrupted, so that it holds nobody's work."""
    if tree.root.exists():
        discard(tree.root, tree)
    if record := tree.record():
        _forget(record)


def set_aside(tree: Worktree, target: Path) -> None:
    """Move a worktree that git no longer knows to `target`, whole: any file may be unique."""
    if (tree.root / ".git").is_file():
        (tree.root / ".git").unlink()
    move(tree.root, target, overwrite=True)


def restore(tree: Worktree, *, overwrite: bool) -> None:
    """Move kept files into the new worktree. Any that conflict stay in a renamed folder."""
    if tree.kept.exists():
        move(tree.kept, tree.root, overwrite=overwrite)
    if tree.kept.exists():
        tree.kept.rename(free_name(tree.kept))


def discard(path: Path, tree: Worktree) -> None:
    """Delete a path. It is renamed first, so that it is never found half deleted."""
    trash = tree.beside("trash")
    trash.mkdir(exist_ok=True)
    path.rename(trash / uuid.uuid4().hex)
    _empty_trash(tree)


def move(source: Path, target: Path, *, overwrite: bool) -> None:
    """Merge `source` into `target`, leaving conflicting files in `source`. Safe to repeat."""
    if _is_folder(source) and _is_folder(target):
        for entry in list(source.iterdir()):
            move(entry, target / entry.name, overwrite=overwrite)
        with suppress(OSError):
            source.rmdir()
    elif not os.path.lexists(target):
        target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        _rename(source, target)
    elif _is_folder(source) or _is_folder(target):
        return
    elif source.name == ".git" or is_copy(source, target):  # the target's `.git` link is newer
        source.unlink()
    elif overwrite:
        _rename(source, target)


def is_copy(one: Path, other: Path) -> bool:
    if one.is_symlink() or not (one.is_file() and other.is_file()):
        return False
    # A link back to `one` would be left pointing at nothing.
    return not one.samefile(other) and filecmp.cmp(one, other, shallow=False)


def free_name(path: Path) -> Path:
    numbered = (path.with_name(f"{path.name}.{n}") for n in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not os.path.lexists(name))


def size(folder: Path) -> int:
    total = 0
    for file in _files(folder):
        with suppress(OSError):
            total += file.lstat().st_size
    return total


def _plan_in(record: Path | None) -> _Plan | None:
    if record and (file := record / _PLAN).exists():
        return _Plan(**json.loads(file.read_bytes()))
    return None


def _rename(source: Path, target: Path) -> None:
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        if _is_folder(source):
            target.mkdir()
            move(source, target, overwrite=False)
            return
        if source.is_symlink():
            target.unlink(missing_ok=True)
            target.symlink_to(source.readlink())
        elif source.is_file():  # a socket or a pipe holds nothing
            atomic.copy(source, target)
        source.unlink()


def _delete(root: Path, name: str, tree: Worktree) -> None:
    """Delete a path and any folders that it leaves empty. What cannot be deleted is kept."""
    path = root / name
    with suppress(OSError):
        if _is_folder(path):
            discard(path, tree)
        else:
            path.unlink(missing_ok=True)
        for parent in Path(name).parents[:-1]:
            (root / parent).rmdir()


def _forget(record: Path) -> None:
    """Unregister one worktree. `git worktree prune` would also drop those on unmounted disks."""
    (record / "gitdir").unlink()
    shutil.rmtree(record, ignore_errors=True)


def _empty_trash(tree: Worktree) -> None:
    shutil.rmtree(tree.beside("trash"), ignore_errors=True)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _files(folder: Path) -> Iterator[Path]:
    """Yield every file under `folder`, and every unreadable folder, since it may hold files."""
    try:
        entries = list(folder.iterdir())
    except FileNotFoundError:
        return
    except OSError:
        yield folder
        return
    for entry in entries:
        if _is_folder(entry):
            yield from _files(entry)
        else:
            yield entry
