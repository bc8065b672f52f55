"""Keeps an upstream's commits out of an iteration's merge, so that a rollback spares them."""

from __future__ import annotations

from relay.git import signing
from relay.git.cli import UNATTENDED, Git
from relay.host import HostError
from relay.repo import Upstream
from relay.workspace import Workspace


async def separate(git: Git, trial: Workspace, merge: str, upstream: Upstream) -> str:
    """`merge` with the same files, on top of a merge of the upstream's commits that it brings."""
    root, base = trial.root, trial.commit
    shared = await git.maybe(root, "merge-base", f"{merge}^2", upstream.commit)
    if not shared or await git.contains(root, base, shared):
        return merge
    tree = await _merge_preferring(git, root, base, shared)
    title = f"Merge {upstream.name} into {upstream.base}"
    first = await signing.commit(git, root, tree, (base, shared), title)
    message = await git(root, "log", "-1", "--no-show-signature", "--format=%B", merge)
    parents = (first, await git(root, "rev-parse", f"{merge}^2"))
    result = await signing.commit(git, root, f"{merge}^{{tree}}", parents, message)
    await git(root, "reset", "--quiet", "--hard", result)
    return result


async def _merge_preferring(git: Git, root: str, base: str, theirs: str) -> str:
    """The tree of a merge in which `theirs` wins every conflict."""
    await git(root, *UNATTENDED, "checkout", "--quiet", "--detach", base)
    options = ("--no-ff", "--no-commit", "--no-squash", "--strategy-option=theirs")
    try:
        await git(root, "merge", *options, theirs, settings={"merge.directoryRenames": "true"})
    except HostError:  # the option settles lines, but not a deleted or renamed file
        if not (entries := await git.paths(root, "ls-files", "-z", "--unmerged")):
            raise
        names = {entry.partition("\t")[2] for entry in entries}
        listed = ("--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
        await git(root, "--literal-pathspecs", "rm", "--force", *listed, names=names)
        await git(root, "--literal-pathspecs", "reset", *listed, theirs, names=names)
    return await git(root, "write-tree")
