"""Puts a worktree back to a checkpoint. It first keeps what it replaces, so it loses nothing.

Each call starts from the files as they are, so one that was cut off is simply repeated.
"""

from __future__ import annotations

from pathlib import Path

import anyio

from relay import atomic
from relay.git import bases, checkouts, files, local_files
from relay.git.checkpoints import taking
from relay.git.cli import Git, printable
from relay.git.layout import git_dir
from relay.git.pushing.sending import PUSHED
from relay.git.submodules import GITLINK
from relay.host import HostError
from relay.repo import Checkpoint
from relay.workspace import Workspace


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
    if base and await git(project, *dropped, base, "--") != count:
        return "merged"
    if await git(project, *dropped, "--remotes", f"--glob={PUSHED}", "--") != count:
        return "pushed"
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
        if GITLINK not in (old_mode, new_mode) and untouched.isdisjoint(printable([name])):
            (deleted if kind == "D" else written).add(name)
    # The ignore rules go back first. A file that they hide may be older than the checkpoint.
    rules = {name for name in written | deleted if Path(name).name == ".gitignore"}
    files.delete(root, deleted & rules)
    await files.write(git, root, target.files, written & rules)
    spared = await git.ignored(root, deleted - rules)
    spared |= await local_files.private_among(git, workspace, deleted - rules)
    files.delete(root, deleted - rules - spared)
    return spared | await files.write(git, root, target.files, written)


async def _restore_head(git: Git, workspace: Workspace, target: Checkpoint) -> None:
    root, branch = Path(workspace.root), bases.revision(workspace.branch)
    for mark, command in files.UNFINISHED.items():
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
