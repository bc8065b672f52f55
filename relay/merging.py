"""A project's history on this machine. Nothing here pushes, resets or touches uncommitted work."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from relay.git import UNATTENDED, Git
from relay.history import Conflict, Outline, Standing
from relay.host import HostError, Workspace
from relay.process import Processes

OUTLINE_LIMIT = 120
_REVERTS = "This reverts commit "  # git's own words, so that a revert by hand counts too
_FAST_FORWARD = (
    "merge",
    "-q",
    "--ff-only",
    "--no-autostash",
    "--no-overwrite-ignore",
    "--no-squash",
)


class LocalHistory:
    def __init__(self, processes: Processes) -> None:
        self._processes, self._git = processes, Git(processes)

    async def standing(self, workspace: Workspace) -> Standing:
        git, workdir = self._git, workspace.workdir
        head = await self.tip(workspace.project, workspace.branch)
        current = await git.maybe(workdir, "symbolic-ref", "--quiet", "HEAD")
        dirty = await git.paths(workdir, "status", "-z", "--no-renames", "--untracked-files=all")
        # An included file is a private copy, which git may not have been told to ignore.
        copies = await git.included(workspace.project, workdir, "--others")
        fork = await git(workdir, "merge-base", workspace.base, head)
        tracked = await git.included(workspace.project, workdir, "--cached")
        # Every commit counts: one that deletes a secret leaves it in the history.
        how = ("-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A")
        added = await git.paths(workdir, "log", *how, f"{fork}..{head}", "--")
        return Standing(
            head,
            fork,
            current == f"refs/heads/{workspace.branch}",
            tuple(line[3:] for line in dirty if line[3:] not in copies),
            tuple(sorted({*tracked, *copies}.intersection(added))),
        )

    async def changed(
        self, project: str, old: str, new: str, among: tuple[str, ...] = ()
    ) -> tuple[str, ...]:
        patterns = (f":(icase){p.removeprefix('./').lstrip('/')}" for p in among)
        listing = ("diff", "-z", "--name-only", "--no-renames", old, new, "--", *patterns)
        return tuple(await self._git.paths(project, *listing))

    async def patch(self, project: str, old: str, new: str) -> str:
        how = ("--no-ext-diff", "--no-color", "--stat", "--patch")
        return await self._git(project, "diff", *how, old, new, "--")

    async def read(self, project: str, commit: str, path: str) -> str:
        return await self._git.maybe(project, "cat-file", "blob", f"{commit}:{path}")

    async def outlines(
        self, project: str, commit: str, paths: tuple[str, ...], python: str
    ) -> dict[str, Outline]:
        if not paths:
            return {}
        script = str(Path(__file__).with_name("outline.py"))
        argv = [python or sys.executable, "-I", "-W", "ignore", script, commit, *paths]
        done = await self._processes.capture(argv, project, OUTLINE_LIMIT)
        if done.code != 0:
            raise HostError(f"{argv[0]} could not read the Python files: {done.output[-500:]}")
        return {path: Outline(**found) for path, found in json.loads(done.output).items()}

    async def tip(self, project: str, branch: str) -> str:
        if found := await self._git.maybe(project, "rev-parse", "--verify", f"refs/heads/{branch}"):
            return found
        raise HostError(f"{project} has no branch called {branch}.")

    async def pin(self, project: str, ref: str, commit: str) -> None:
        await self._git(project, "update-ref", ref, commit)

    async def checkout_of(self, project: str, branch: str) -> str:
        listing = ("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
        return await self._git(project, *listing)

    async def reverts(self, project: str, merges: tuple[str, ...], *tips: str) -> tuple[str, ...]:
        found = [
            revert
            for merge in merges
            if (revert := await self._undoing(project, merge, *tips))
            and not await self._undoing(project, revert, *tips)
        ]
        if len(found) > 1:
            order = (await self._git(project, "rev-list", "--topo-order", *found, "--")).split()
            found.sort(key=order.index)
        return tuple(found)

    async def merge(
        self, trial: Workspace, head: str, message: str, earlier: tuple[str, ...]
    ) -> str | Conflict:
        git, workdir, base = self._git, trial.workdir, trial.commit
        # git counts a reverted merge's commits as merged, and would silently leave them out.
        reverts = await self.reverts(workdir, earlier, base, head)
        try:
            for revert in reverts:
                await git(workdir, "revert", "--no-commit", revert)
                await git(workdir, *UNATTENDED, "commit", "--allow-empty", "-m", "Bring back")
            await git(workdir, *UNATTENDED, "merge", "--no-ff", "--no-edit", "--no-squash", head)
        except HostError as error:
            if not await git(workdir, "ls-files", "--unmerged"):
                raise
            return Conflict(str(error), reverts)
        # One commit for it all, so that one revert undoes it all.
        words = "\n\n".join([message, *(f"{_REVERTS}{revert}." for revert in reverts)])
        made = await git(workdir, "commit-tree", "HEAD^{tree}", "-p", base, "-p", head, "-m", words)
        await git(workdir, *UNATTENDED, "checkout", "--quiet", "--detach", made)
        return made

    async def revert(self, trial: Workspace, merge: str) -> str | Conflict:
        git, workdir = self._git, trial.workdir
        if not await self._contains(workdir, trial.commit, merge):
            raise HostError(f"The branch no longer holds merge {merge[:10]}.")
        if not await self.reverts(workdir, (merge,), trial.commit):
            try:
                await git(workdir, "revert", "--no-commit", "--mainline=1", merge)
            except HostError as error:
                return Conflict(str(error))
            subject = await git(workdir, "log", "-1", "--format=%s", merge)
            words = f'Revert "{subject}"\n\n{_REVERTS}{merge}.'
            await git(workdir, *UNATTENDED, "commit", "--allow-empty", "-m", words)
        return await git(workdir, "rev-parse", "HEAD")

    async def advance(self, project: str, branch: str, old: str, new: str) -> bool:
        tip = await self.tip(project, branch)
        if (is_done := await self._contains(project, tip, new)) or tip != old:
            return is_done
        if checkout := await self.checkout_of(project, branch):
            await self._git(checkout, *_FAST_FORWARD, new)
        else:
            # `fetch` refuses a branch that is being rebased, where an abort would drop the merge.
            ref, rehearsal = f"refs/heads/{branch}", ("--dry-run", "--no-auto-gc", "--no-prune")
            await self._git(project, "fetch", *rehearsal, ".", f"{new}:{ref}")
            await self._git(project, "update-ref", ref, new, old)
        return True

    async def catch_up(self, workspace: Workspace) -> None:
        await self._git.maybe(workspace.workdir, *_FAST_FORWARD, workspace.base)

    async def _undoing(self, cwd: str, commit: str, *tips: str) -> str:
        """The latest commit that reverts this one."""
        search = ("--fixed-strings", f"--grep={_REVERTS}{commit}", *tips, f"^{commit}", "--")
        return await self._git.maybe(cwd, "rev-list", "-1", "--topo-order", *search)

    async def _contains(self, cwd: str, tip: str, commit: str) -> bool:
        return await self._git.maybe(cwd, "merge-base", tip, commit) == commit
