"""Takes a checkpoint. It works on a copy of the index, so the tree and its branch stay as is."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from relay.git import bases, files, local_files
from relay.git.cli import Git, printable
from relay.git.layout import git_dir
from relay.host import HostError
from relay.repo import MAX_CHECKPOINT_FILE_MB, MAX_CHECKPOINT_FILES, MAX_CHECKPOINT_MB, Checkpoint
from relay.sandbox import placeholders
from relay.workspace import Workspace

REFS = "refs/hermes/checkpoints"
AS_ON_DISK = ("--add", "--remove", "--replace")  # options for `updated_tree`
_MB = 1024 * 1024
_STATUS = (
    *("status", "-z", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignore-submodules=none"),
)
_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Hermes Router"), ("EMAIL", "checkpoint@localhost"))
}


@dataclass
class _Status:
    head: str = ""
    branch: str = ""
    unstaged: set[str] = field(default_factory=set)  # with the untracked files
    new: set[str] = field(default_factory=set)  # not in HEAD
    nested: set[str] = field(default_factory=set)  # repositories with changes of their own
    unmerged: set[str] = field(default_factory=set)
    has_staged: bool = False


def refs_of(workspace: Workspace) -> str:
    return f"{REFS}/{workspace.iteration or 'checkout'}"


async def take(git: Git, workspace: Workspace, name: str, including: str = "") -> Checkpoint:
    """Keep the state under `name`, or if that is empty, under the id of its commit."""
    root = Path(workspace.root)
    with files.temporary_index(copy_from=root) as env:
        status = await _status(git, root, env)
        if including:
            hidden = await _untracked_of(git, root, including, env)
            status.unstaged |= hidden
            status.new |= hidden
        private = await local_files.private_among(git, workspace, status.new)
        wanted = placeholders.without(root, status.unstaged - private)
        large = _too_large(root, wanted)
        unmerged = []
        if status.unmerged:
            unmerged = await git.paths(root, "ls-files", "-z", "--unmerged", env=env)
        staged = await updated_tree(git, root, env, ("--force-remove",), private | status.unmerged)
        on_disk = staged
        if changed := set(wanted) - large:
            on_disk = await updated_tree(git, root, env, AS_ON_DISK, changed)
    tip, base = await _tips(git, workspace)
    merge_head = git_dir(root) / "MERGE_HEAD"
    found = Checkpoint(
        status.head,
        staged,
        on_disk,
        left_out=printable(sorted(private | large | status.nested)),
        left_branch_at="" if status.branch == workspace.branch else tip,
        base=base,
        merging=tuple(merge_head.read_text().split()) if merge_head.is_file() else (),
        unmerged=printable(unmerged),
    )
    holder = await _holding_commit(git, root, found, status.has_staged)
    await git(root, "update-ref", f"{refs_of(workspace)}/{name or holder}", holder)
    return found


async def drop(git: Git, workspace: Workspace) -> None:
    listing = ("for-each-ref", "--format=delete %(refname)", f"{refs_of(workspace)}/")
    if lines := (await git(workspace.project, *listing)).splitlines():
        fields = [part for line in lines for part in (line, "")]  # each with no old value
        await git(workspace.project, "update-ref", "-z", "--stdin", names=fields)


async def _status(git: Git, root: Path, env: Mapping[str, str]) -> _Status:
    status = _Status()
    for line in await git.paths(root, *_STATUS, env=env):
        kind, _, rest = line.partition(" ")
        if rest.startswith("branch.oid ") and kind == "#":
            status.head = rest.partition(" ")[2]
        elif rest.startswith("branch.head ") and kind == "#":
            status.branch = rest.partition(" ")[2]
        elif kind == "?" and rest.endswith("/"):
            status.nested.add(rest.removesuffix("/"))
        elif kind == "?":
            status.unstaged.add(rest)
            status.new.add(rest)
        elif kind in ("1", "u"):
            states, submodule, *_, path = rest.split(" ", 7 if kind == "1" else 9)
            in_index, on_disk = states[0], states[1]
            status.has_staged |= in_index != "."
            if on_disk != ".":
                status.unstaged.add(path)
                if submodule.startswith("S"):
                    status.nested.add(path)
            if kind == "u":
                status.unmerged.add(path)
            elif "A" in states:
                status.new.add(path)
    if status.head == "(initial)":
        raise HostError(f"{root} has no commit yet.")
    return status


async def _untracked_of(git: Git, root: Path, tree: str, env: Mapping[str, str]) -> set[str]:
    """The files of `tree` that are on disk but not in the index, even if they are ignored."""
    only_there = ("diff-index", "-z", "--cached", "--name-only", "--diff-filter=D", tree, "--")
    names = await git.paths(root, *only_there, env=env)
    return {name for name in names if files.is_file(root, name)}


def _too_large(root: Path, names: Collection[str]) -> set[str]:
    """The files that are too large to keep. Raises if the others exceed a checkpoint's limits."""
    sizes = {}
    for name in names:
        with suppress(OSError):  # it has been deleted
            sizes[name] = os.lstat(root / name).st_size
    large = {name for name, size in sizes.items() if size > MAX_CHECKPOINT_FILE_MB * _MB}
    total = sum(size for name, size in sizes.items() if name not in large)
    if len(sizes) > MAX_CHECKPOINT_FILES or total > MAX_CHECKPOINT_MB * _MB:
        raise HostError(
            f"The uncommitted work is {len(sizes)} files and {total // _MB} MB. A checkpoint holds "
            f"at most {MAX_CHECKPOINT_FILES} files and {MAX_CHECKPOINT_MB} MB. "
            "Commit it, or add what is generated to .gitignore."
        )
    return large


async def updated_tree(
    git: Git, root: Path, env: Mapping[str, str], options: tuple[str, ...], names: Collection[str]
) -> str:
    """Update these paths in a temporary index, and return its tree."""
    if names:
        update = ("-c", "core.safecrlf=false", *files.UNSPLIT, "update-index")
        await git(root, *update, *options, "-z", "--stdin", names=sorted(names), env=env)
    return await git(root, "write-tree", env=env)


async def _tips(git: Git, workspace: Workspace) -> tuple[str, str]:
    """The latest commits of the iteration's branch and of its base."""
    if not workspace.branch:
        return "", ""
    refs = bases.revision(workspace.branch), bases.revision(workspace.base)
    listing = await git(workspace.root, "for-each-ref", "--format=%(refname) %(objectname)", *refs)
    tips = dict(line.split(" ") for line in listing.splitlines())
    return tips.get(refs[0], ""), tips.get(refs[1], "")


async def _holding_commit(git: Git, root: Path, found: Checkpoint, has_staged: bool) -> str:
    """A commit from which all of the checkpoint can be reached, so that `git gc` keeps it."""
    last = found.head
    if has_staged or found.merging or found.left_branch_at:
        parents = (last, found.left_branch_at, *found.merging)
        last = await commit(git, root, found.staged, parents, "Checkpoint")
    if found.files != found.staged:
        last = await commit(git, root, found.files, (last,), "Checkpoint")
    return last


async def commit(git: Git, root: Path, tree: str, parents: Iterable[str], message: str) -> str:
    """Make an unsigned commit, which needs no git identity. Empty parents are skipped."""
    options = [word for parent in dict.fromkeys(parents) if parent for word in ("-p", parent)]
    return await git(
        root, "commit-tree", "--no-gpg-sign", "-m", message, *options, tree, env=_AUTHOR
    )
