"""Runs the user's pre-push hook apart from the push, so that it never sees the token."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from relay.git import hooks
from relay.git.cli import Git
from relay.git.layout import root_of
from relay.git.pushing.destination import Destination
from relay.git.remotes import connection
from relay.processes.spawn import Processes
from relay.repo import Outgoing

TIME_LIMIT = 600  # seconds


async def is_changed(git: Git, project: str, commit: str, since: tuple[str, ...]) -> bool:
    """Whether outgoing commits that are in the user's checkout have changed the hook."""
    root = _root(project)
    if not (since and await _hook(git, root)):
        return False
    checked_out = await git.maybe(root, "merge-base", "HEAD", commit)
    published = checked_out and await git.maybe(root, "merge-base", checked_out, *since)
    return bool(published) and not await hooks.are_unchanged(
        git, root, ("pre-push",), published, checked_out, is_merged=True
    )


async def run(processes: Processes, destination: Destination, outgoing: Outgoing) -> str:
    """Run the hook as git would. Returns the end of its output if it fails, and otherwise ""."""
    root, push = _root(destination.project), outgoing.push
    if outgoing.skips_hook or not (hook := await _hook(destination.git, root)):
        return ""
    ref, old = f"refs/heads/{push.branch}", outgoing.tip or "0" * len(push.commit)
    is_named = await destination.git.branch_tip(root, push.branch) == push.commit
    update = f"{ref if is_named else push.commit} {push.commit} {ref} {old}"
    variables = (f"{name}={value}" for name, value in connection.NO_PROMPTS.items())
    call = ["env", *variables, str(hook), push.remote, await destination.url()]
    command = f"printf '%s\\n' {shlex.quote(update)} | {shlex.join(call)}"
    done = await processes.shell(command, str(root), TIME_LIMIT)
    if done.code is None:
        return f"{done.output}\npre-push: timed out after {TIME_LIMIT} s".strip()
    return "" if done.code == 0 else done.output.strip() or f"pre-push: exit status {done.code}"


async def _hook(git: Git, root: Path) -> Path | None:
    file = root / await git(root, "rev-parse", "--git-path", "hooks/pre-push")
    return file if os.access(file, os.X_OK) else None


def _root(project: str) -> Path:
    return root_of(Path(project)) or Path(project)
