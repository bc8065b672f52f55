"""Merges an iteration into a throwaway copy of its base, as a commit that one revert undoes."""

from __future__ import annotations

from pathlib import Path

from relay.git import checkouts, files, signing
from relay.git.cli import UNATTENDED, Git
from relay.git.landed.copies import REVERTS
from relay.git.trials import reverting
from relay.host import HostError
from relay.repo import Conflict, Upstream
from relay.workspace import Workspace


async def merge(
    git: Git, trial: Workspace, head: str, message: str, earlier: tuple[str, ...]
) -> str | Conflict:
    root, base = trial.root, trial.commit
    # git counts a reverted merge's commits as merged, and would silently leave them out.
    reverts = await reverting.in_effect(git, root, earlier, base, head)
    try:
        for revert in reverts:
            await git(root, "revert", "--no-commit", revert)
            await git(root, *UNATTENDED, "commit", "--allow-empty", "-m", "Bring back")
        await git(root, *UNATTENDED, "merge", "--no-ff", "--no-edit", "--no-squash", head)
    except HostError as error:
        if not await git(root, "ls-files", "--unmerged"):
            raise
        await git(root, "reset", "--quiet", "--hard", base)
        return Conflict(str(error), reverts)
    # Make a single commit, so that a single revert undoes the whole merge.
    full_message = "\n\n".join([message, *(f"{REVERTS}{revert}." for revert in reverts)])
    made = await signing.commit(git, root, "HEAD^{tree}", (base, head), full_message)
    await git(root, *UNATTENDED, "checkout", "--quiet", "--detach", made)
    await checkouts.update_submodules(git, Path(root), Path(trial.checkout), base)
    return made


async def separate_upstream(git: Git, trial: Workspace, merge: str, upstream: Upstream) -> str:
    """Split off the upstream's commits as a merge of their own, so that a rollback keeps them."""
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
        remove = ("--literal-pathspecs", "rm", "--force", "--quiet", *files.NAMES_ON_STDIN)
        await git(root, *remove, names=names)
        await files.reset_index(git, Path(root), theirs, names)
    return await git(root, "write-tree")
