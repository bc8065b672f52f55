"""Reverts a pull request, whether its forge merged, squashed or rebased it."""

from __future__ import annotations

from relay.git import signing
from relay.git.cli import UNATTENDED, Git
from relay.host import HostError
from relay.repo import Conflict
from relay.workspace import Workspace

_IDENTITY = "%at %ae %s"  # what a rebase keeps


async def revert(
    git: Git, trial: Workspace, landed: str, fork: str, head: str, message: str
) -> str | Conflict:
    root = trial.root
    if not await git.contains(root, trial.commit, landed):
        raise HostError(f"The branch no longer holds {landed[:10]}.")
    before = await _tip_before(git, root, landed, fork, head)
    whole = await git(
        root, *UNATTENDED, "commit-tree", "-m", "landed", "-p", before, f"{landed}^{{tree}}"
    )
    try:
        await git(root, "revert", "--no-commit", whole)
        tree = await git(root, "write-tree")
    except HostError as error:
        return Conflict(str(error))
    finally:
        await git(root, "reset", "--quiet", "--hard", trial.commit)
    if tree == await git(root, "rev-parse", f"{trial.commit}^{{tree}}"):
        return trial.commit
    return await signing.commit(git, root, tree, (trial.commit,), message)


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
