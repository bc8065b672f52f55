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
    result = merge
    await git(root, *UNATTENDED, "checkout", "--quiet", "--detach", base)
    try:
        options = ("--no-ff", "--no-commit", "--no-squash", "--strategy-option=theirs")
        await git(root, "merge", *options, shared)
    except HostError:  # a conflict that only the iteration's own merge resolves
        pass
    else:
        title, tree = f"Merge {upstream.name} into {upstream.base}", await git(root, "write-tree")
        first = await signing.commit(git, root, tree, (base, shared), title)
        message = await git(root, "log", "-1", "--no-show-signature", "--format=%B", merge)
        parents = (first, await git(root, "rev-parse", f"{merge}^2"))
        result = await signing.commit(git, root, f"{merge}^{{tree}}", parents, message)
    await git(root, "reset", "--quiet", "--hard", result)
    return result
