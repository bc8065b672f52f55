"""Lets an iteration merge over the uncommitted work that was copied into it.

The copy leaves that work in the user's checkout too, where git would refuse to overwrite it.
"""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio

from relay.git.checkpoints import restoring, taking
from relay.git.cli import Git
from relay.host import HostError
from relay.repo import Checkpoint
from relay.workspace import Workspace


def ref_of(iteration: str) -> str:
    """The checkpoint of the user's checkout that was last copied into this iteration."""
    return f"{taking.REFS}/{iteration}/copied"


async def inherit(git: Git, fork: Workspace, source: str) -> None:
    """Record that what was copied into the iteration `source` is in its fork too."""
    if copied := await git.maybe(fork.project, "rev-parse", "-q", "--verify", ref_of(source)):
        await git(fork.project, "update-ref", ref_of(fork.iteration), copied)


@asynccontextmanager
async def set_aside(git: Git, root: Path, iteration: str, new: str) -> AsyncIterator[None]:
    """Clear the way to `new`, if all that is in it is still as it was copied.

    A lasting checkpoint keeps what is cleared. If the block fails, it is put back.
    """
    copied = iteration and await git.maybe(root, "rev-parse", "-q", "--verify", ref_of(iteration))
    present, names = None, set[str]()
    if copied:
        with suppress(HostError):  # too much for a checkpoint; the merge may not touch any of it
            present = await taking.take(git, Workspace(str(root), str(root), ""), "")
    if present:
        names = await _in_the_way(git, root, present, new)
    if not (present and names) or names & await _differing(git, root, copied, present.files):
        yield
        return
    with anyio.CancelScope(shield=True):
        try:
            await _put(git, root, names, present.head, present.head)
            yield
        except HostError:
            if await git(root, "rev-parse", "HEAD") == present.head:
                await _put(git, root, names, present.files, present.staged)
            raise


async def _in_the_way(git: Git, root: Path, present: Checkpoint, new: str) -> set[str]:
    uncommitted = await _differing(git, root, present.head, present.files)
    uncommitted |= await _differing(git, root, present.head, present.staged)
    return uncommitted & await _differing(git, root, present.head, new)


async def _differing(git: Git, root: Path, old: str, new: str) -> set[str]:
    options = ("-r", "-z", "--name-only", "--no-renames", "--ignore-submodules")
    return set(await git.paths(root, "diff-tree", *options, old, new))


async def _put(git: Git, root: Path, names: set[str], files: str, staged: str) -> None:
    """Make these paths as they are in the tree `files` on disk, and in `staged` in the index."""
    existing = names & set(await git.paths(root, "ls-tree", "-r", "-z", "--name-only", files))
    restoring.delete_files(root, names - existing)
    await restoring.write_files(git, root, files, existing)
    listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
    await git(root, "--literal-pathspecs", "reset", "--quiet", *listed, staged, names=names)
    await git.maybe(root, "update-index", "-q", "--refresh")
