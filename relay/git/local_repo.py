"""The local `GitRepo`. Nothing here forces a push, or loses the user's uncommitted work."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from relay.git import bases, checkouts, hooks, local_files, signing, submodules
from relay.git.checkpoints import copied, restoring, stashing, taking, unstashing
from relay.git.cli import Git, printable
from relay.git.landed import branch as landed
from relay.git.landed.copies import REVERTS
from relay.git.layout import root_of
from relay.git.outlines import reading as outlines
from relay.git.pushing import destination, outgoing, sending
from relay.git.pushing.destination import Destination
from relay.git.remotes import upstreams
from relay.git.trials import merging, reverting
from relay.host import HostError
from relay.host.errors import with_host_errors
from relay.processes.spawn import Processes
from relay.repo import (
    BranchStatus,
    Checkpoint,
    Conflict,
    MergePreview,
    Outgoing,
    Outline,
    Push,
    PushRefusal,
    RemoteLogin,
    Unstashed,
    Upstream,
)
from relay.sandbox import placeholders
from relay.workspace import Workspace


@with_host_errors
class LocalGitRepo:
    def __init__(self, processes: Processes) -> None:
        self._processes, self._git = processes, Git(processes)

    async def branch_status(self, workspace: Workspace) -> BranchStatus:
        git, root = self._git, workspace.root
        head = await self.tip(workspace.project, workspace.branch)
        current = await git.head_ref(root)
        lines = await git.paths(root, "status", "-z", "--no-renames", "--untracked-files=all")
        # Files from `.worktreeinclude` are private copies, which git may not be set to ignore.
        untracked = [line[3:] for line in lines if line.startswith("??")]
        copies = await local_files.named_by_list(git, workspace, untracked)
        changed = placeholders.without(Path(root), (line[3:] for line in lines))
        fork = await bases.fork_point(git, workspace, head)
        return BranchStatus(
            head,
            fork,
            current == f"refs/heads/{workspace.branch}",
            printable(name for name in changed if name not in copies),
            printable(sorted(await local_files.leaked(git, workspace, fork, head))),
        )

    async def changed(
        self, project: str, old: str, new: str, among: tuple[str, ...] = ()
    ) -> tuple[str, ...]:
        # In a monorepo a pattern may start at the project, or at the top, as `.github/` does.
        patterns = (
            f":({magic}){pattern.removeprefix('./').lstrip('/')}"
            for pattern in among
            for magic in ("icase", "top,icase")
        )
        options = ("-z", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none")
        return printable(
            await self._git.paths(project, "diff", *options, old, new, "--", *patterns)
        )

    async def patch(self, project: str, old: str, new: str) -> str:
        options = ("--no-ext-diff", "--no-color", "--no-relative", "--stat", "--patch")
        return await self._git(project, "diff", *options, old, new, "--")

    async def read(self, project: str, commit: str, path: str) -> str:
        return await self._git.maybe(project, "cat-file", "blob", f"{commit}:./{path}")

    async def outlines(
        self, project: str, commit: str, paths: tuple[str, ...], python: str
    ) -> dict[str, Outline]:
        return await outlines.read(self._processes, project, commit, paths, python)

    async def tip(self, project: str, branch: str) -> str:
        if found := await self._git.branch_tip(project, branch):
            return found
        raise HostError(f"{project} has no branch called {branch}.")

    async def upstream(self, project: str, base: str) -> Upstream | None:
        return await upstreams.find(self._git, project, base)

    async def fetch_upstream(
        self, project: str, base: str, seconds: float, login: RemoteLogin | None = None
    ) -> Upstream | None:
        return await upstreams.fetch(self._git, project, base, seconds, login)

    async def catch_up_base(self, project: str, base: str) -> Upstream | None:
        if not ((found := await self.upstream(project, base)) and found.leads):
            return found
        await self.advance(project, base, found.local, found.commit)
        return await self.upstream(project, base)

    async def push_of(self, project: str, branch: str) -> Push | None:
        return await destination.of_branch(self._git, project, branch)

    async def still_has(self, project: str, branch: str, commit: str) -> bool:
        git, tip = self._git, await self.tip(project, branch)
        search = ("--fixed-strings", f"--grep={REVERTS}", tip, f"^{commit}", "--")
        is_there = await git.contains(project, tip, commit)
        return is_there and not await git(project, "rev-list", "-1", *search)

    async def outgoing(
        self,
        project: str,
        push: Push,
        fingerprints: tuple[str, ...],
        login: RemoteLogin | None = None,
    ) -> Outgoing | PushRefusal:
        place = Destination(self._git, project, push.remote, login)
        return await outgoing.find(self._processes, place, push, fingerprints)

    async def push(
        self, project: str, outgoing: Outgoing, login: RemoteLogin | None = None
    ) -> PushRefusal | None:
        place = Destination(self._git, project, outgoing.push.remote, login)
        return await sending.send(self._processes, place, outgoing)

    async def contains(self, project: str, tip: str, commit: str) -> bool:
        return await self._git.contains(project, tip, commit)

    async def pin(self, project: str, ref: str, commit: str) -> None:
        await self._git(project, "update-ref", ref, commit)

    async def checkout_of(self, project: str, branch: str) -> str:
        git, ref = self._git, f"refs/heads/{branch}"
        if await git.head_ref(project) == ref:
            return str(root_of(Path(project)))
        if not (listed := await git(project, "for-each-ref", "--format=%(worktreepath)", ref)):
            return ""
        if not Path(listed).is_dir():
            raise HostError(
                f"{branch} is checked out in {listed}, which is missing. "
                "If it is gone for good, have Claude run `git worktree prune`."
            )
        # For a submodule, git lists the directory that holds its repository.
        return await git(listed, "rev-parse", "--show-toplevel")

    async def merges(self, project: str, branch: str, subject: str) -> tuple[str, ...]:
        if not (tip := await self._git.branch_tip(project, branch)):
            return ()
        search = ("--merges", "--topo-order", "--fixed-strings", f"--grep={subject}")
        options = ("-z", "--no-show-signature", "--format=%H %s")
        lines = await self._git.paths(project, "log", *search, *options, tip, "--")
        return tuple(line.split()[0] for line in lines if line.partition(" ")[2] == subject)

    async def reverts(self, project: str, merges: tuple[str, ...], *tips: str) -> tuple[str, ...]:
        return await reverting.in_effect(self._git, project, merges, *tips)

    async def reconcile(
        self, workspace: Workspace, tip: str, earlier: tuple[str, ...], may_commit: bool = True
    ) -> MergePreview:
        head = await self.tip(workspace.project, workspace.branch)
        if reverts := await self.reverts(workspace.project, earlier, tip, head):
            return await landed.after_reverts(self._git, workspace, tip, reverts)
        return await landed.reconcile(self._git, workspace, tip, earlier, may_commit=may_commit)

    async def edits(self, project: str, origin: str, head: str, path: str) -> tuple[str, ...]:
        return await landed.edits(self._git, project, origin, head, path)

    async def merge(
        self, trial: Workspace, head: str, message: str, earlier: tuple[str, ...]
    ) -> str | Conflict:
        return await merging.merge(self._git, trial, head, message, earlier)

    async def separate_upstream(self, trial: Workspace, merge: str, upstream: Upstream) -> str:
        return await merging.separate_upstream(self._git, trial, merge, upstream)

    async def revert(self, trial: Workspace, merge: str) -> str | Conflict:
        return await reverting.revert_merge(self._git, trial, merge)

    async def revert_landed(
        self, trial: Workspace, landed: str, fork: str, head: str, message: str
    ) -> str | Conflict:
        return await reverting.revert_pull_request(self._git, trial, landed, fork, head, message)

    async def lacks_signature(self, project: str, commit: str) -> bool:
        return await signing.lacks_signature(self._git, project, commit)

    async def share_submodule_commits(self, workspace: Workspace) -> None:
        await submodules.share_commits(self._git, Path(workspace.root), Path(workspace.checkout))

    async def advance(
        self, project: str, branch: str, old: str, new: str, iteration: str = ""
    ) -> bool:
        git, own = self._git, root_of(Path(project)) or Path(project)
        checkout = await self.checkout_of(project, branch)
        for root in {own, Path(checkout or own)}:  # the user may have switched since a crash
            await checkouts.recover(git, root)
        tip = await self.tip(project, branch)
        if await git.contains(project, tip, new):
            return True
        if tip != old:
            return False
        root = Path(checkout or own)
        may_run_hooks = await hooks.are_unchanged(git, root, hooks.MERGE, old, new, is_merged=True)
        options = () if may_run_hooks else hooks.OFF
        if checkout:
            async with copied.set_aside(git, root, iteration, new):
                await checkouts.move(git, root, new, (*options, *checkouts.FAST_FORWARD), own)
        else:
            # `fetch` refuses a branch that is being rebased, where an abort would drop the merge.
            ref, dry_run = f"refs/heads/{branch}", ("--dry-run", "--no-auto-gc", "--no-prune")
            await git(own, "fetch", *dry_run, ".", f"{new}:{ref}")
            await git(own, *options, "update-ref", ref, new, old)
        return True

    async def in_the_way(self, project: str, branch: str, new: str) -> tuple[str, ...]:
        if not (checkout := await self.checkout_of(project, branch)):
            return ()
        return printable(await stashing.in_the_way(self._git, Path(checkout), new))

    async def stash(
        self, project: str, branch: str, paths: tuple[str, ...], message: str
    ) -> tuple[str, ...]:
        if not (checkout := await self.checkout_of(project, branch)):
            return ()
        return await stashing.stash(self._git, Path(checkout), paths, message)

    async def unstash(self, project: str, branch: str, message: str) -> Unstashed:
        if not (checkout := await self.checkout_of(project, branch)):
            raise HostError(f"{project} no longer has {branch} checked out.")
        return await unstashing.unstash(self._git, Path(checkout), message)

    async def catch_up(self, workspace: Workspace) -> None:
        with suppress(HostError):  # the branch has its own work, or its base is gone
            found = await self.upstream(workspace.project, workspace.base)
            tip = found.tip if found else await self.tip(workspace.project, workspace.base)
            await landed.catch_up(self._git, workspace, tip)

    async def checkpoint(self, workspace: Workspace, name: str, including: str = "") -> Checkpoint:
        return await taking.take(self._git, workspace, name, including)

    async def restore(self, workspace: Workspace, target: Checkpoint) -> tuple[str, ...]:
        return await restoring.restore(self._git, workspace, target)

    async def published(self, workspace: Workspace, target: Checkpoint, base_then: str) -> str:
        return await restoring.published(self._git, workspace, target, base_then)

    async def drop_checkpoints(self, workspace: Workspace) -> None:
        await taking.drop(self._git, workspace)
