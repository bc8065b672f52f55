"""Clears away the worktrees that Claude Code's subagents leave, keeping any work on its branch."""

from __future__ import annotations

from pathlib import Path

from relay.git import UNATTENDED, Git
from relay.host import Workspace


async def clear(git: Git, workspace: Workspace, agent: str) -> str:
    """Returns the subagent's branch if it has work that the iteration lacks."""
    project, branch = workspace.project, f"worktree-agent-{agent}"
    ref = f"refs/heads/{branch}"
    if tree := await git(project, "for-each-ref", "--format=%(worktreepath)", ref):
        if Path(tree).is_dir():
            private = await git.included(project, tree, "--others")
            await git(tree, "add", "--all")
            for name in private:
                await git(
                    tree, "rm", "--quiet", "--cached", "--ignore-unmatch", f":(literal){name}"
                )
            if await git(tree, "diff", "--cached", "--name-only"):
                await git(tree, *UNATTENDED, "commit", "-m", "Keep a subagent's uncommitted work")
        await git(project, "worktree", "remove", "--force", "--force", tree)
    if not await git.maybe(project, "rev-parse", "--verify", ref):
        return ""
    if await git(project, "rev-list", "-1", ref, f"^{workspace.branch or 'HEAD'}", "--"):
        return branch
    await git(project, "branch", "--delete", "--force", branch)
    return ""
