"""Finds the user's uncommitted work that a merge would overwrite, and stashes it when asked.

The entry is built here, because `git stash push -- PATHS` fails on several states of the index,
and keeps untracked files where `git stash pop` cannot restore them once the merge has added them.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import anyio

from relay.git import files
from relay.git.checkpoints import taking
from relay.git.cli import Git, printable
from relay.host import HostError

MOST_NAMED = 20  # files in an error


@dataclass(frozen=True)
class Work:
    """The two trees of a stash entry."""

    staged: str
    on_disk: str


_LATEST_ENTRY = Work("refs/stash^2", "refs/stash")


async def in_the_way(git: Git, root: Path, new: str) -> list[str]:
    return sorted(await _uncommitted(git, root, await files.differing(git, root, "HEAD", new)))


async def stash(git: Git, root: Path, paths: Collection[str], message: str) -> tuple[str, ...]:
    """Stash these files alone, even untracked or ignored ones. Returns those that were stashed.

    The entry is stored before any file changes. A repeated call continues with the same entry.
    """
    await require_settled(git, root)
    names, head = await _uncommitted(git, root, paths), await git(root, "rev-parse", "HEAD")
    if blocked := [name for name in names if files.is_blocked(root, name)]:
        raise _refusal("A file has become a folder, or the reverse", blocked)
    work = await read(git, root, head, names)
    stashed = await changed(git, root, head, work)
    with anyio.CancelScope(shield=True):
        if await _is_stored(git, root, head, work, message):
            stashed = await changed(git, root, head, _LATEST_ENTRY)
        elif stashed:
            index = await taking.commit(git, root, work.staged, (head,), message)
            entry = await taking.commit(git, root, work.on_disk, (head, index), message)
            await git(root, "stash", "store", "-m", message, entry)
        await files.put(git, root, names, on_disk=head, staged=head)
    return printable(sorted(stashed))


async def require_settled(git: Git, root: Path) -> None:
    if files.has_unfinished_command(root) or await git(root, "ls-files", "--unmerged"):
        raise HostError(f"{root} has an unfinished merge or rebase. Finish or abort it first.")


async def _uncommitted(git: Git, root: Path, paths: Collection[str]) -> set[str]:
    """Those of `paths` that have changed, or are files that git does not track."""
    edited, tracked = await git.changed(root), set(await git.paths(root, "ls-files", "-z"))
    return {p for p in paths if p in edited or (p not in tracked and files.is_file(root, p))}


async def read(git: Git, root: Path, head: str, names: set[str]) -> Work:
    """The trees that are `head`, but for these files."""
    listed = await git.paths(root, "ls-files", "-z", "--stage")
    entries = [entry for entry in listed if entry.partition("\t")[2] in names]
    with files.temporary_index() as env:
        await git(root, *files.UNSPLIT, "read-tree", head, env=env)
        await taking.updated_tree(git, root, env, ("--force-remove",), names)
        await git(
            root, *files.UNSPLIT, "update-index", "-z", "--index-info", names=entries, env=env
        )
        staged = await git(root, "write-tree", env=env)
        on_disk = await taking.updated_tree(git, root, env, taking.AS_ON_DISK, names)
        if hidden := await files.hidden_by_filters(git, root, names, env):
            raise _refusal("A git filter would leave part of a file out of the stash", hidden)
    return Work(staged, on_disk)


async def _is_stored(git: Git, root: Path, head: str, work: Work, message: str) -> bool:
    """Whether the latest entry is from an earlier call, and holds all of `work`."""
    about = ("log", "-1", "--no-show-signature", "--format=%P%n%s", _LATEST_ENTRY.on_disk, "--")
    parents, _, subject = (await git.maybe(root, *about)).partition("\n")
    if not (parents.startswith(head) and subject == message):
        return False
    for tree, stored in (
        (work.staged, _LATEST_ENTRY.staged),
        (work.on_disk, _LATEST_ENTRY.on_disk),
    ):
        edited = await files.differing(git, root, head, tree)
        if edited & await files.differing(git, root, stored, tree):
            return False
    return True


async def changed(git: Git, root: Path, head: str, work: Work) -> set[str]:
    staged = await files.differing(git, root, head, work.staged)
    return staged | await files.differing(git, root, head, work.on_disk)


def _refusal(why: str, names: Collection[str]) -> HostError:
    listed = "\n".join(printable(sorted(names)[:MOST_NAMED]))
    return HostError(f"{why}. Nothing has changed. Commit or move these yourself:\n{listed}")
