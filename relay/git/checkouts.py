"""Moves a checkout to another commit, so that a crash never leaves it between the two.

Git writes the files one by one, then the index, and the branch last. The intent is recorded
first, and `recover` puts back the files of a move that did not reach the branch.
"""

from __future__ import annotations

import json
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import anyio

from relay import atomic
from relay.git import files, submodules
from relay.git.cli import Git
from relay.git.layout import common_dir, git_dir
from relay.host import HostError
from relay.processes import reaper

FAST_FORWARD = (
    *("merge", "--quiet", "--ff-only"),
    *("--no-autostash", "--no-overwrite-ignore", "--no-squash"),
)
SWITCH = ("checkout", "--quiet", "--no-overwrite-ignore", "--no-recurse-submodules")
_INTENT = "hermes-move"


@dataclass(frozen=True)
class _Move:
    old: str
    new: str
    paths: list[str]  # the paths that the move changes, except those with uncommitted work
    source: str  # a checkout whose submodules have the commits that `new` records
    is_merge: bool = False  # HEAD stays, and the move is complete once there is a MERGE_HEAD


@dataclass(frozen=True)
class PendingMerge:
    """A merge that has conflicts."""

    commit: str
    message: str
    unmerged: list[str]  # as `git ls-files --unmerged` lists them


async def move(git: Git, root: Path, new: str, command: tuple[str, ...], source: Path) -> None:
    """Run the git command that takes `root` to `new`. A failure leaves it as it was."""
    await recover(git, root)
    old = await git(root, "rev-parse", "HEAD")
    intent = _Move(old, new, await _clean_paths(git, root, old, new), str(source))
    with anyio.CancelScope(shield=True):  # a shutdown waits for the move to finish
        atomic.write(git_dir(root) / _INTENT, json.dumps(asdict(intent)).encode())
        try:
            await git(root, *command, new)
        except HostError:
            if await git(root, "rev-parse", "HEAD") != new:  # if HEAD moved, only a hook failed
                raise
        finally:
            await recover(git, root)


async def start_merge(git: Git, root: Path, new: str, merge: PendingMerge, source: Path) -> None:
    """Give `root` the files of `new`, and the state that `git merge` leaves after a conflict."""
    await recover(git, root)
    old = await git(root, "rev-parse", "HEAD")
    intent = _Move(old, new, await _clean_paths(git, root, old, new), str(source), is_merge=True)
    conflicts = {entry.partition("\t")[2] for entry in merge.unmerged}
    touched = await files.differing(git, root, old, new)
    if in_the_way := (touched - set(intent.paths)) | (conflicts & await git.changed(root)):
        raise HostError(f"Uncommitted work is in the way: {', '.join(sorted(in_the_way)[:20])}")
    cleared = [f"0 {'0' * len(old)}\t{path}" for path in conflicts]
    with anyio.CancelScope(shield=True):
        intent = replace(intent, paths=[*{*intent.paths, *conflicts}])
        atomic.write(git_dir(root) / _INTENT, json.dumps(asdict(intent)).encode())
        try:
            await git.maybe(root, "update-index", "-q", "--refresh")
            await git(root, "read-tree", "-m", "-u", old, new)
            await git(root, "update-index", "-z", "--index-info", names=cleared + merge.unmerged)
            atomic.write(git_dir(root) / "MERGE_MSG", f"{merge.message}\n".encode(), 0o644)
            atomic.write(git_dir(root) / "MERGE_HEAD", f"{merge.commit}\n".encode(), 0o644)
        finally:
            await recover(git, root)


async def recover(git: Git, root: Path) -> None:
    """Complete or undo an interrupted move, if one is recorded."""
    file = git_dir(root) / _INTENT
    if not file.exists():
        return
    intent = _Move(**json.loads(file.read_bytes()))
    await remove_stale_locks(git, root, since=file.stat().st_mtime)
    head = await git(root, "rev-parse", "HEAD")
    is_done = head == intent.new or (intent.is_merge and (git_dir(root) / "MERGE_HEAD").exists())
    if is_done or (head != intent.old and await git.contains(root, head, intent.new)):
        await update_submodules(git, root, Path(intent.source), intent.old)
    else:
        await _undo(git, root, intent)
    file.unlink()


async def update_submodules(git: Git, root: Path, source: Path, old: str) -> None:
    """Update each submodule to its recorded commit, if it is behind or still as in `old`.

    Otherwise the next `git add -A` would revert the submodule. New submodules are checked out.
    """
    for path, wanted in (await submodules.recorded(git, root)).items():
        was = await git.maybe(root, "rev-parse", f"{old}:{path}")
        with suppress(HostError):  # local edits, or a missing commit: `git status` shows it
            if not submodules.is_checked_out(root / path):
                if not was:
                    await submodules.populate_new(git, source, root, path, wanted)
                continue
            await recover(git, root / path)
            head = await git(root / path, "rev-parse", "HEAD")
            if wanted in (head, was):
                continue
            await submodules.fetch(git, source / path, root / path, [wanted])
            if head == was or await git.contains(root / path, wanted, head):
                await move(git, root / path, wanted, (*SWITCH, "--detach"), source / path)


async def _clean_paths(git: Git, root: Path, old: str, new: str) -> list[str]:
    """The paths that differ between the commits, except those with uncommitted work."""
    options = ("-r", "-z", "--name-status", "--no-renames", "--ignore-submodules")
    fields = await git.paths(root, "diff-tree", *options, old, new)
    changed = await git.changed(root)
    return [
        path
        for status, path in zip(fields[::2], fields[1::2], strict=True)
        if path not in changed and not (status == "A" and files.is_file(root, path))
    ]


async def _undo(git: Git, root: Path, intent: _Move) -> None:
    """Restore the files of an interrupted move, except those that the user has edited since."""
    paths = set(intent.paths)
    await files.reset_index(git, root, "HEAD", paths & await git.changed(root))
    tracked = paths.intersection(await git.paths(root, "ls-files", "-z"))
    suspects = (tracked & await git.changed(root)) | (paths - tracked)
    present = {path for path in suspects if files.is_file(root, path)}
    written = await _written_by_git(git, root, intent.new, present)
    files.delete(root, written)
    if missing := (suspects & tracked) - (present - written):
        await git(root, "checkout-index", "--index", "-z", "--stdin", names=missing)


async def _written_by_git(git: Git, root: Path, commit: str, paths: set[str]) -> set[str]:
    """The paths whose content matches `commit`, in full or as a partly written file."""
    if not paths:
        return set()
    with files.temporary_index() as env, tempfile.TemporaryDirectory() as copies:
        await git(root, "read-tree", commit, env=env)
        known = paths.intersection(await git.paths(root, "ls-files", "-z", env=env))
        differing = known.intersection(await git.paths(root, "diff", "-z", "--name-only", env=env))
        written = known - differing
        for path in differing:
            await git.maybe(root, "checkout-index", f"--prefix={copies}/", "--", path, env=env)
            on_disk, whole = root / path, Path(copies, path)
            if not on_disk.is_symlink() and _begins(whole, on_disk.read_bytes()):
                written.add(path)
        return written


async def remove_stale_locks(git: Git, root: Path, since: float) -> None:
    """Delete the lock files that git left if it was killed mid-move, as by a power cut."""
    locks = [git_dir(root) / f"{name}.lock" for name in ("index", "HEAD", "ORIG_HEAD")]
    if branch := await git.head_ref(root):
        locks.append(common_dir(root) / f"{branch}.lock")
    ours = [lock for lock in locks if lock.exists() and lock.stat().st_mtime >= since]
    if ours and not await anyio.to_thread.run_sync(reaper.is_working_in, "git", root):
        for lock in ours:
            lock.unlink(missing_ok=True)


def _begins(file: Path, start: bytes) -> bool:
    if not file.is_file():
        return not start
    with file.open("rb") as data:
        return data.read(len(start)) == start
