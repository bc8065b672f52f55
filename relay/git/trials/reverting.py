"""Reverts a merge or a pull request, and finds the reverts that a branch has."""

from __future__ import annotations

from relay.git import signing
from relay.git.cli import UNATTENDED, Git
from relay.git.landed.copies import REVERTS
from relay.host import HostError
from relay.repo import Conflict
from relay.workspace import Workspace

_IDENTITY = "%at %ae %s"  # what a rebase keeps


async def in_effect(git: Git, cwd: str, merges: tuple[str, ...], *tips: str) -> tuple[str, ...]:
    """The reverts of `merges` that have not been reverted themselves, the latest first."""
    found = [
        revert
        for merge in merges
        if (revert := await _latest_revert(git, cwd, merge, *tips))
        and not await _latest_revert(git, cwd, revert, *tips)
    ]
    if len(found) > 1:
        order = (await git(cwd, "rev-list", "--topo-order", *found, "--")).split()
        found.sort(key=order.index)
    return tuple(found)


async def revert_merge(git: Git, trial: Workspace, merge: str) -> str | Conflict:
    root = trial.root
    if not await git.contains(root, trial.commit, merge):
        raise HostError(f"The branch no longer holds merge {merge[:10]}.")
    if await in_effect(git, root, (merge,), trial.commit):
        return trial.commit
    tree = await _reverted_tree(git, trial, "--mainline=1", merge)
    if isinstance(tree, Conflict):
        return tree
    subject = await git(root, "log", "-1", "--no-show-signature", "--format=%s", merge)
    message = f'Revert "{subject}"\n\n{REVERTS}{merge}.'
    return await signing.commit(git, root, tree, (trial.commit,), message)


async def revert_pull_request(
    git: Git, trial: Workspace, landed: str, fork: str, head: str, message: str
) -> str | Conflict:
    """Revert `fork..head`, whether its forge merged, squashed or rebased it."""
    root = trial.root
    if not await git.contains(root, trial.commit, landed):
        raise HostError(f"The branch no longer holds {landed[:10]}.")
    before = await _tip_before(git, root, landed, fork, head)
    squashed = await git(
        root, *UNATTENDED, "commit-tree", "-m", "landed", "-p", before, f"{landed}^{{tree}}"
    )
    tree = await _reverted_tree(git, trial, squashed)
    if isinstance(tree, Conflict):
        return tree
    if tree == await git(root, "rev-parse", f"{trial.commit}^{{tree}}"):
        return trial.commit
    return await signing.commit(git, root, tree, (trial.commit,), message)


async def _latest_revert(git: Git, cwd: str, commit: str, *tips: str) -> str:
    search = ("--fixed-strings", f"--grep={REVERTS}{commit}", *tips, f"^{commit}", "--")
    return await git.maybe(cwd, "rev-list", "-1", "--topo-order", *search)


async def _reverted_tree(git: Git, trial: Workspace, *arguments: str) -> str | Conflict:
    """The tree that `git revert` makes. The worktree is left as it was."""
    try:
        await git(trial.root, "revert", "--no-commit", *arguments)
        return await git(trial.root, "write-tree")
    except HostError as error:
        return Conflict(str(error))
    finally:
        await git(trial.root, "reset", "--quiet", "--hard", trial.commit)


async def _tip_before(git: Git, root: str, landed: str, fork: str, head: str) -> str:
    """Where the base was before the pull request, which a rebase lands as several commits."""
    if landed == head:  # a fast-forward
        return await git(root, "merge-base", fork, head)
    log = ("log", "-z", "--no-show-signature")
    own = set(await git.paths(root, *log, f"--format={_IDENTITY}", f"{fork}..{head}", "--"))
    on_base = await git.paths(
        root, *log, "--first-parent", f"--format=%H {_IDENTITY}", f"{fork}..{landed}", "--"
    )
    copies = [line.split()[0] for line in on_base if line.partition(" ")[2] in own]
    return f"{copies[-1] if copies else landed}^"
