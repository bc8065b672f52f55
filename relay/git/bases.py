"""Finds where an iteration's branch forked from its base, and rebases it onto another base."""

from __future__ import annotations

import re
from pathlib import Path

from relay.git import checkouts, signing
from relay.git.cli import Git
from relay.git.remotes import upstreams
from relay.host import BaseChange, HostError
from relay.workspace import Workspace


def revision(base: str) -> str:
    """The full ref of a base, so that git cannot pick a tag or remote branch of that name."""
    return base if re.fullmatch(r"[0-9a-f]{40,64}", base) else f"refs/heads/{base}"


async def newest(git: Git, project: str, base: str) -> str:
    """The revision that work starts from: the base, or its upstream if that has all of it."""
    found = await upstreams.find(git, project, base)
    return found.commit if found and found.leads else revision(base)


async def require(git: Git, workspace: Workspace) -> None:
    if not await git.maybe(workspace.project, "rev-parse", "--verify", revision(workspace.base)):
        raise _gone(workspace)


async def fork_point(git: Git, workspace: Workspace, head: str) -> str:
    """Where `head` leaves the base and its upstream, or the branch's start if the base is gone."""
    project = workspace.project
    found = await upstreams.find(git, project, workspace.base)
    tips = (revision(workspace.base), *([found.commit] if found and found.behind else []))
    if fork := await git.maybe(project, "merge-base", head, *tips):
        return fork
    past = await git.maybe(project, "rev-list", "--walk-reflogs", revision(workspace.branch), "--")
    if (first := past.rpartition("\n")[2]) and await git.contains(project, head, first):
        return first
    raise _gone(workspace)


async def start_to_move_from(git: Git, workspace: Workspace, base: str, since: str) -> str:
    """The commit before the iteration's own, or "" if moving to `base` needs no rebase."""
    project = workspace.project
    head = await git.branch_tip(project, workspace.branch)
    if not (since and await git.contains(project, head, since)):
        try:
            since = await fork_point(git, workspace, head)
        except HostError:  # the iteration's own commits cannot be identified, so keep them all
            return ""
    is_on_base = await git.contains(project, await newest(git, project, base), since)
    return "" if is_on_base and since != head else since


async def rebase(
    git: Git, workspace: Workspace, copy: Workspace, base: str, start: str
) -> BaseChange:
    """Rebase the iteration in `copy`, so that a conflict or a crash leaves it unchanged."""
    root = Path(workspace.root)
    if await git.head_ref(root) != revision(workspace.branch):
        raise HostError(f"The worktree has left {workspace.branch}. Have Claude go back to it.")
    onto = await newest(git, workspace.project, base)
    options = ("--quiet", "--no-autosquash", "--no-gpg-sign", "--onto", onto, start)
    settings = ("-c", "rebase.updateRefs=false")
    try:
        await git(copy.root, *settings, "rebase", *options)
    except HostError as error:
        await git.maybe(copy.root, *settings, "rebase", "--abort")
        return BaseChange(conflict=str(error), start=start)
    await signing.sign_since(git, copy.root, onto)
    new = await git(copy.root, "rev-parse", "HEAD")
    await git(root, "update-ref", f"refs/hermes/before-rebase/{copy.commit}", copy.commit)
    command = (*checkouts.SWITCH, "--no-track", "-B", workspace.branch)
    await checkouts.move(git, root, new, command, Path(workspace.checkout))
    return await describe(git, workspace, base)


async def describe(git: Git, workspace: Workspace, base: str) -> BaseChange:
    commits = f"{await newest(git, workspace.project, base)}..{revision(workspace.branch)}"
    count = await git(workspace.project, "rev-list", "--count", "--no-merges", commits, "--")
    return BaseChange(commits=int(count))


def _gone(workspace: Workspace) -> HostError:
    return HostError(
        f"{workspace.project} has no branch called {workspace.base}.\n"
        "Send `!base` to choose the branch that this iteration lands on."
    )
