"""Copies a session's uncommitted work into an iteration. The checkout that has it is only read.

Files are copied whole, and only over the version that the work began from. So a copy loses
nothing, and one that was cut off can be repeated.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from relay.git import files
from relay.git.checkpoints import copied, restoring, taking
from relay.git.cli import Git, printable
from relay.git.layout import common_dir, root_of
from relay.repo import Checkpoint
from relay.starting.results import CopiedWork, UncommittedWork
from relay.workspace import Workspace

FILES_NAMED = 10


@dataclass(frozen=True)
class _Comparison:
    source: Checkpoint
    present: Checkpoint
    missing: dict[str, str]  # each file that the iteration lacks, as "mode id"


def source_among(directories: Sequence[str], workspace: Workspace) -> Path | None:
    """The first checkout of this repository, other than the iteration's, that holds one of them."""
    shared = common_dir(Path(workspace.checkout)).resolve()
    roots = (root_of(Path(one).resolve()) for one in directories if Path(one).is_dir())
    others = (root for root in roots if root and root != Path(workspace.root).resolve())
    return next((root for root in others if common_dir(root).resolve() == shared), None)


async def find(git: Git, workspace: Workspace, source: Path) -> UncommittedWork | None:
    names = sorted((await _compare(git, workspace, source)).missing)
    if not names:
        return None
    return UncommittedWork(str(source), len(names), printable(names[:FILES_NAMED]))


async def copy(git: Git, workspace: Workspace, source: Path) -> CopiedWork:
    root, found = Path(workspace.root), await _compare(git, workspace, source)
    branch = ""
    if not await git.contains(root, found.present.head, found.source.head):
        branch = await git(source, "branch", "--show-current")
    diverged = await _changes(git, root, found.source.head, found.present.files)
    if conflicts := sorted(found.missing.keys() & diverged.keys()):
        return CopiedWork(branch=branch, conflicts=printable(conflicts[:FILES_NAMED]))
    attached = f"{taking.refs_of(workspace)}/attached"
    await git(root, "update-ref", copied.ref_of(workspace.iteration), attached)
    skipped: set[str] = set()
    if found.missing:
        target = replace(found.present, files=await _with_missing(git, root, found))
        skipped = set(await restoring.restore(git, workspace, target))
        skipped &= set(printable(found.missing))
    absent = {name for name in found.source.left_out if not (root / name).is_file()}
    left_out = tuple(sorted(skipped | absent)[:FILES_NAMED])
    return CopiedWork(len(found.missing) - len(skipped), branch, left_out=left_out)


async def _compare(git: Git, workspace: Workspace, source: Path) -> _Comparison:
    root = Path(workspace.root)
    there = replace(workspace, workdir=str(source / workspace.subdir), branch="")
    theirs = await taking.take(git, there, "attached")
    present = await taking.take(git, workspace, "attaching", including=theirs.files)
    uncommitted = await _changes(git, root, theirs.head, theirs.files)
    differing = await _changes(git, root, present.files, theirs.files)
    missing = {name: entry for name, entry in uncommitted.items() if name in differing}
    return _Comparison(theirs, present, missing)


async def _changes(git: Git, root: Path, old: str, new: str) -> dict[str, str]:
    """The new "mode id" of each file that differs. A deleted one has mode 0."""
    options = ("-r", "-z", "--no-renames", "--ignore-submodules")
    fields = await git.paths(root, "diff-tree", *options, old, new)
    changes = zip(fields[1::2], map(str.split, fields[::2]), strict=True)
    return {name: f"{mode} {blob}" for name, (_, mode, _, blob, _) in changes}


async def _with_missing(git: Git, root: Path, found: _Comparison) -> str:
    """The iteration's files with the missing ones put in, as a tree."""
    entries = [f"{entry}\t{name}" for name, entry in found.missing.items()]
    with files.temporary_index() as env:
        await git(root, *files.UNSPLIT, "read-tree", found.present.files, env=env)
        await git(
            root, *files.UNSPLIT, "update-index", "-z", "--index-info", names=entries, env=env
        )
        return await git(root, "write-tree", env=env)
