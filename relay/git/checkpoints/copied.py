"""Lets an iteration merge over the uncommitted work that was copied into it.

The copy leaves that work in the user's checkout too, where git would refuse to overwrite it.
"""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio

from relay.git import files
from relay.git.checkpoints import taking
from relay.git.cli import Git, printable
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
    """Clear the uncommitted work that `new` would overwrite, if all of it is still as copied.

    A lasting checkpoint keeps what is cleared. If the block fails, it is put back.
    """
    copied = iteration and await git.maybe(root, "rev-parse", "-q", "--verify", ref_of(iteration))
    present = None
    if copied:
        with suppress(HostError):  # too much for a checkpoint; the merge may not touch any of it
            checkout = Workspace(str(root), str(root), "")
            present = await taking.take(git, checkout, "", including="HEAD")
    if not (present and (names := await _replaceable(git, root, present, copied, new))):
        yield
        return
    with anyio.CancelScope(shield=True):
        try:
            await files.put(git, root, names, on_disk=present.head, staged=present.head)
            yield
        except HostError:
            if await git(root, "rev-parse", "HEAD") == present.head:
                await files.put(git, root, names, on_disk=present.files, staged=present.staged)
            raise


async def _replaceable(
    git: Git, root: Path, present: Checkpoint, copied: str, new: str
) -> set[str]:
    """The uncommitted files that `new` changes, or none if the copy lacks any of that work."""
    uncommitted = await files.differing(git, root, present.head, present.files)
    uncommitted |= await files.differing(git, root, present.head, present.staged)
    names = uncommitted & await files.differing(git, root, present.head, new)
    is_edited = names & await files.differing(git, root, copied, present.files)
    is_left_out = set(printable(names)).intersection(present.left_out)
    return set() if is_edited or is_left_out else names
