"""Merges trees in a scratch directory, which gets only the files that the merge changes.

`git merge-tree --write-tree` does the same, but needs git 2.38.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from relay.git.cli import Git, printable
from relay.git.submodules import GITLINK
from relay.git.untrusted import NO_HOOKS
from relay.host import HostError

_PLAIN_INDEX = {f"core.{key}": "false" for key in ("sparseCheckout", "splitIndex", "fsmonitor")}


@dataclass(frozen=True)
class MergedTree:
    tree: str  # empty if there are conflicts
    # Submodules are left out: only a real worktree can tell whether their commits conflict.
    conflicts: tuple[str, ...] = ()


async def merge(git: Git, root: Path, bases: Sequence[str], ours: str, theirs: str) -> MergedTree:
    """Apply to `ours` what changed from `bases` to `theirs`. No ref or checkout changes."""
    settings = await git.settings_for_worktree(root) | NO_HOOKS | _PLAIN_INDEX
    with tempfile.TemporaryDirectory() as scratch:
        (files := Path(scratch, "files")).mkdir()
        env = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": str(files)}

        async def run(*args: str, names: Iterable[str] = ()) -> str:
            return await git(root, *args, env=env, names=names, settings=settings)

        await run("read-tree", "--no-recurse-submodules", ours)
        # They name the merge drivers, and newer versions of git read them only from disk.
        if found := await run("ls-files", "-z", "--", ":(glob)**/.gitattributes"):
            names = filter(None, found.split("\0"))
            await run("checkout-index", "--index", "-z", "--stdin", names=names)
        try:
            await run("merge-recursive", *bases, "--", ours, theirs)
        except HostError:
            if not (unmerged := await run("ls-files", "-z", "--unmerged")):
                raise
            entries = (e for e in unmerged.split("\0") if e and not e.startswith(GITLINK))
            return MergedTree("", printable(dict.fromkeys(e.partition("\t")[2] for e in entries)))
        return MergedTree(await run("write-tree"))


async def has_change(git: Git, root: Path, commit: str, old: str, new: str) -> bool:
    """Whether making the change from `old` to `new` would leave `commit` as it is."""
    return (await merge(git, root, (old,), commit, new)).tree == await of(git, root, commit)


async def of(git: Git, root: Path, commit: str) -> str:
    return await git(root, "rev-parse", f"{commit}^{{tree}}")
