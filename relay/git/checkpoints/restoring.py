"""Puts a worktree back to a checkpoint. It first keeps what it replaces, so it loses nothing.

Each call starts from the files as they are, so one that was cut off is simply repeated.
"""

from __future__ import annotations

import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import anyio

from relay import atomic
from relay.git import bases, checkouts
from relay.git.checkpoints import taking
from relay.git.cli import Git, git_dir, printable
from relay.git.pushing.sending import PUSHED
from relay.host import HostError
from relay.repo import Checkpoint
from relay.workspace import Workspace

_SUBMODULE = "160000"
# What git leaves during a command that stopped halfway, and the command that can forget it.
_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "sequencer": "cherry-pick",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "MERGE_HEAD": "merge",
}


async def restore(git: Git, workspace: Workspace, target: Checkpoint) -> tuple[str, ...]:
    if not workspace.branch:
        raise HostError("A checkpoint is restored only in an iteration's own worktree.")
    root = Path(workspace.root)
    await checkouts.remove_stale_locks(git, root, since=0)
    present = await taking.take(git, workspace, "", including=target.files)
    untouched = {*present.left_out, *target.left_out}
    with anyio.CancelScope(shield=True):  # a shutdown waits for it to finish
        untouched |= await _restore_files(git, workspace, present, target, untouched)
        await _restore_head(git, workspace, target)
        await _restore_index(git, root, target)
        await checkouts.update_submodules(git, root, Path(workspace.checkout), present.files)
    return printable(sorted(untouched))


async def published(git: Git, workspace: Workspace, target: Checkpoint, base_then: str) -> str:
    project, branch = workspace.project, bases.revision(workspace.branch)
    kept = filter(None, (target.left_branch_at or target.head, base_then))
    dropped = ("rev-list", "--count", "--first-parent", branch, "--not", *kept)
    count = await git(project, *dropped, "--")
    base = await git.branch_tip(project, workspace.base)
    for word, holders in (
        ("merged", base),
        ("pushed", "--remotes"),
        ("pushed", f"--glob={PUSHED}"),
    ):
        if holders and await git(project, *dropped, holders, "--") != count:
            return word
    return ""


async def _restore_files(
    git: Git, workspace: Workspace, present: Checkpoint, target: Checkpoint, untouched: set[str]
) -> set[str]:
    """Write and delete the files that differ. Returns those that had to be left as they are."""
    root, written, deleted = Path(workspace.root), set[str](), set[str]()
    options = ("-r", "-z", "--no-renames")
    fields = await git.paths(root, "diff-tree", *options, present.files, target.files)
    for change, name in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, *_, kind = change.removeprefix(":").split()
        if _SUBMODULE not in (old_mode, new_mode) and untouched.isdisjoint(printable([name])):
            (deleted if kind == "D" else written).add(name)
    # The ignore rules go back first. A file that they hide may be older than the checkpoint.
    rules = {name for name in written | deleted if Path(name).name == ".gitignore"}
    delete_files(root, deleted & rules)
    await write_files(git, root, target.files, written & rules)
    spared = await git.ignored(root, deleted - rules)
    spared |= await taking.private_among(git, workspace, deleted - rules)
    delete_files(root, deleted - rules - spared)
    return spared | await write_files(git, root, target.files, written)


def delete_files(root: Path, names: Collection[str]) -> None:
    for name in names:
        if checkouts.is_file(root, name):
            (root / name).unlink()
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (root / parent).rmdir()


async def write_files(git: Git, root: Path, tree: str, names: set[str]) -> set[str]:
    """Write these files of `tree`, and return those that something else is in the way of."""
    blocked = {name for name in names if _is_blocked(root, name)}
    if free := sorted(names - blocked):
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            await git(root, "-c", "core.splitIndex=false", "read-tree", tree, env=env)
            await git(root, "checkout-index", "--force", "-z", "--stdin", names=free, env=env)
    return blocked


def _is_blocked(root: Path, name: str) -> bool:
    """Whether writing the file would destroy one that no checkpoint holds."""
    if any(checkouts.is_file(root, str(parent)) for parent in Path(name).parents[:-1]):
        return True
    path = root / name
    is_folder = path.is_dir() and not path.is_symlink()
    return is_folder and any(inner.is_symlink() or not inner.is_dir() for inner in path.rglob("*"))


async def _restore_head(git: Git, workspace: Workspace, target: Checkpoint) -> None:
    root, branch = Path(workspace.root), bases.revision(workspace.branch)
    for mark, command in _UNFINISHED.items():
        if (git_dir(root) / mark).exists():
            await git(root, command, "--quit")
    move = ("update-ref", "-m", "Restore a checkpoint")
    await git(root, "symbolic-ref", "HEAD", branch)
    await git(root, *move, "HEAD", target.left_branch_at or target.head)
    if target.left_branch_at:
        await git(root, *move, "--no-deref", "HEAD", target.head)


async def _restore_index(git: Git, root: Path, target: Checkpoint) -> None:
    await git(root, "read-tree", "--reset", target.staged)
    await git.maybe(root, "update-index", "-q", "--refresh")
    if target.unmerged:
        await git(root, "update-index", "-z", "--index-info", names=target.unmerged)
    if target.merging:
        heads = "".join(f"{commit}\n" for commit in target.merging)
        atomic.write(git_dir(root) / "MERGE_HEAD", heads.encode(), 0o644)
