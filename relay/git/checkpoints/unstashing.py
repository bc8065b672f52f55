"""Puts stashed work back in the user's checkout: all of it, or none.

The result is worked out away from the checkout, so a conflict leaves no markers there. The entry
stays on the stash.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import anyio

from relay.git import files
from relay.git.checkpoints import stashing
from relay.git.cli import Git, printable
from relay.host import HostError
from relay.repo import Unstashed

_REGULAR = ("100644", "100755")


async def unstash(git: Git, root: Path, message: str) -> Unstashed:
    """Put back the latest entry with this message, unstaged. It is safe to repeat."""
    if not (entry := await _find(git, root, message)):
        return Unstashed("nothing")
    await stashing.require_settled(git, root)
    head, old = await git(root, "rev-parse", "HEAD"), f"{entry}^"
    names = await files.differing(git, root, old, entry)
    names &= await files.differing(git, root, head, entry)
    if not names:
        return Unstashed("nothing")
    both = names & await files.differing(git, root, old, head)
    tree, conflicts = await _merged_tree(git, root, both, (old, head, entry))
    if conflicts:
        return Unstashed("conflict", printable(sorted(conflicts)))
    if blocked := [name for name in names if files.is_blocked(root, name)]:
        return Unstashed("edited", printable(sorted(blocked)))
    # The files are read, since `git status` overlooks those that are assumed to be unchanged.
    now = await stashing.read(git, root, head, names)
    edited = await stashing.changed(git, root, head, now)
    if unlike := edited & await files.differing(git, root, now.on_disk, tree):
        return Unstashed("edited", printable(sorted(unlike)))
    with anyio.CancelScope(shield=True):
        await files.put(git, root, names - edited, on_disk=tree, staged=head)
    return Unstashed("done", printable(sorted(names)))


async def _find(git: Git, root: Path, message: str) -> str:
    options = ("--walk-reflogs", "--no-show-signature", "--format=%H %gs")
    lines = (await git.maybe(root, "log", *options, "refs/stash", "--")).split("\n")
    entries = (line.partition(" ") for line in lines)
    return next((commit for commit, _, subject in entries if subject == message), "")


async def _merged_tree(
    git: Git, root: Path, names: set[str], trees: tuple[str, str, str]
) -> tuple[str, set[str]]:
    """The entry's tree with these files merged, and those of them that cannot be.

    `trees` are what was stashed on, the present commit and the entry.
    """
    conflicts = set()
    with files.temporary_index() as env:
        await git(root, *files.UNSPLIT, "read-tree", trees[-1], env=env)
        for name in names:
            if merged := await _merge_file(git, root, name, trees):
                options = ("update-index", "--cacheinfo", *merged, name)
                await git(root, *files.UNSPLIT, *options, env=env)
            else:
                conflicts.add(name)
        return await git(root, "write-tree", env=env), conflicts


async def _merge_file(
    git: Git, root: Path, name: str, trees: tuple[str, str, str]
) -> tuple[str, str] | None:
    """The mode and blob of a clean merge by lines. No merge driver is used: one may drop a side."""
    modes = [
        (await git(root, "--literal-pathspecs", "ls-tree", tree, "--", name))[:6] for tree in trees
    ]
    if not all(mode in _REGULAR for mode in modes):
        return None
    with tempfile.TemporaryDirectory() as scratch, files.temporary_index() as env:
        for side, tree in enumerate(trees):
            await git(root, *files.UNSPLIT, "read-tree", tree, env=env)
            await git(root, "checkout-index", f"--prefix={scratch}/{side}/", "--", name, env=env)
        old, present, stashed = (f"{scratch}/{side}/{name}" for side in range(3))
        # Git leaves alone a file that was committed with CRLF, but `hash-object` would convert it.
        as_read = await git(root, "hash-object", "--no-filters", stashed)
        is_verbatim = as_read == await git(root, "rev-parse", f"{trees[-1]}:{name}")
        try:
            await git(root, "merge-file", "--quiet", stashed, old, present)
        except HostError:  # the same lines have changed, or it is binary
            return None
        filters = "--no-filters" if is_verbatim else f"--path={name}"
        blob = await git(root, "hash-object", "-w", filters, stashed)
    old_mode, present_mode, stashed_mode = modes
    return present_mode if stashed_mode == old_mode else stashed_mode, blob
