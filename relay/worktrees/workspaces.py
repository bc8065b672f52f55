"""Creates and removes worktrees. Any step can be interrupted and repeated, and none loses work."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from relay.git import bases, checkouts, env_copies, hooks, local_files, submodules
from relay.git.cli import Git, printable
from relay.git.layout import common_dir, git_dir
from relay.git.projects import existing
from relay.git.untrusted import NO_HOOKS
from relay.host import BaseChange, HostError, SubagentWork
from relay.processes.spawn import Processes
from relay.sandbox import placeholders
from relay.workspace import Workspace
from relay.worktrees import inventory, merging, removal, subagents
from relay.worktrees.worktree import Worktree


class Workspaces:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._git = Git(processes)
        # One lock per repository: git's lock files make concurrent worktree commands fail.
        self._locks: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)

    async def open(self, workspace: Workspace, env_files: tuple[str, ...] | None = None) -> None:
        existing(workspace.project)
        Path(workspace.files).mkdir(parents=True, exist_ok=True, mode=0o700)
        if env_files is not None:
            env_copies.record(workspace, env_files)
        if workspace.commit:
            await self.close(workspace)
        if workspace.branch or workspace.commit:
            async with self._locks[workspace.checkout]:
                await self._open_worktree(workspace, Worktree.of(workspace))
            Path(workspace.workdir).mkdir(parents=True, exist_ok=True)
            await local_files.copy_env_files(self._git, workspace)
        if workspace.iteration:
            documents = Path(workspace.workdir, "features", workspace.iteration)
            documents.mkdir(parents=True, exist_ok=True)

    async def close(self, workspace: Workspace) -> None:
        if not (workspace.branch or workspace.commit):
            return
        tree = Worktree.of(workspace)
        async with self._locks[workspace.checkout]:
            await self._recover(tree)
            if workspace.commit and tree.is_linked:
                await self._close_copy(workspace, tree)
            elif workspace.commit and tree.root.exists():
                await run_sync(removal.set_aside, tree, removal.free_name(tree.kept))
            elif tree.has("ready"):
                await self._archive(workspace, tree)

    async def remove_subagent_worktree(self, workspace: Workspace, agent: str) -> SubagentWork:
        async with self._locks[workspace.checkout]:
            return await subagents.clear(self._git, workspace, agent)

    async def change_base(self, workspace: Workspace, base: str, since: str) -> BaseChange:
        git, tree, kept = self._git, Worktree.of(workspace), ""
        if not await git.branch_tip(existing(workspace.project), workspace.branch):
            async with self._locks[workspace.checkout]:
                await self._recover(tree)
                if tree.root.exists() and not tree.is_linked:
                    kept = str(removal.free_name(tree.kept.with_name(f"{tree.root.name}-old")))
                    await run_sync(removal.set_aside, tree, Path(kept))
            await self.open(replace(workspace, base=base))
            return BaseChange(kept=kept)
        await self.open(workspace)
        copy = workspace.at(await git.branch_tip(tree.checkout, workspace.branch), "rebase")
        if not (start := await bases.start_to_move_from(git, workspace, base, since)):
            return await bases.describe(git, workspace, base)
        try:
            await self.open(copy)
            return await bases.rebase(git, workspace, copy, base, start)
        finally:
            with anyio.CancelScope(shield=True):
                await self.close(copy)

    async def merge_base_in(
        self, workspace: Workspace, options: tuple[str, ...]
    ) -> tuple[str, ...]:
        head = await merging.begin(self._git, workspace)
        base = await self._git(workspace.root, "rev-parse", bases.revision(workspace.base))
        if await self._git.contains(workspace.root, head, base):
            return ()
        copy = workspace.at(head, f"into-{Path(workspace.root).name}")
        try:
            await self.open(copy)
            return printable(await merging.merge(self._git, workspace, copy, base, options))
        finally:
            with anyio.CancelScope(shield=True):
                if Worktree.of(copy).is_linked:  # or the merged files would be kept as its own
                    await self._git.maybe(copy.root, "reset", "--quiet", "--hard")
                await self.close(copy)

    async def _open_worktree(self, workspace: Workspace, tree: Worktree) -> None:
        if not tree.has("ready"):
            await self._recover(tree)
        if tree.has("ready"):
            tree.mark("archived").unlink(missing_ok=True)
            await checkouts.recover(self._git, tree.root)
            return
        if not tree.is_linked:
            await self._add(workspace, tree)
        if workspace.branch or workspace.is_lasting:
            # A changed file of an older commit must not hide what the newer one has.
            await run_sync(partial(removal.restore, tree, overwrite=bool(workspace.branch)))
        await local_files.copy_into(self._git, workspace)
        tree.mark("ready").touch()

    async def _recover(self, tree: Worktree) -> None:
        """Repair the worktree after a crash, or after the project's directory has moved."""
        if not existing(str(tree.checkout)).joinpath(".git").exists():
            raise HostError(f"{tree.checkout} is no longer a git repository.")
        if not tree.is_linked and tree.root.exists() and (record := tree.record()):
            tree.link_to(record)
            await submodules.relink(self._git, tree.root)
        # Git writes the index last. Without one, the missing files would be committed as deleted.
        is_half_made = tree.is_linked and not (git_dir(tree.root) / "index").exists()
        if tree.beside("adding").exists() or (is_half_made and not tree.has("ready")):
            await run_sync(removal.remove_unfinished, tree)
            tree.beside("adding").unlink(missing_ok=True)
        if tree.record() or tree.beside("removing").exists():
            await run_sync(removal.finish, tree)

    async def _add(self, workspace: Workspace, tree: Worktree) -> None:
        git, branch = self._git, workspace.branch
        if tree.root.exists():
            await self._keep_unknown(workspace, tree)
        local_files.exclude_ours(tree.checkout)
        tip = branch and await git.branch_tip(tree.checkout, branch)
        if not branch:
            what = ["--detach", str(tree.root), workspace.commit]
        elif tip:
            what = [str(tree.root), branch]
        else:
            # Only a git that was killed while it made this branch can have left its lock.
            with suppress(FileNotFoundError, NotADirectoryError):
                (common_dir(tree.checkout) / f"refs/heads/{branch}.lock").unlink()
            start = await bases.newest(git, workspace.project, workspace.base)
            what = ["--no-track", "-b", branch, str(tree.root), start]
        tree.root.parent.mkdir(parents=True, exist_ok=True)
        tree.beside("adding").touch()
        try:
            settings = await _settings_for_adding(git, workspace, workspace.commit or tip)
            await git(tree.checkout, "worktree", "add", "--quiet", *what, settings=settings)
        except HostError:
            if branch and not await git.branch_tip(tree.checkout, branch):
                await _require_free_prefix(git, workspace)
                await bases.require(git, workspace)
            # If only the post-checkout hook failed, the checkout is complete and usable.
            if not (tree.is_linked and (git_dir(tree.root) / "index").exists()):
                raise
        if workspace.iteration:
            await _widen_sparse_checkout(git, workspace)
        await submodules.populate(git, tree.checkout, tree.root)
        tree.beside("adding").unlink()

    async def _keep_unknown(self, workspace: Workspace, tree: Worktree) -> None:
        """Save the files of a worktree that git no longer knows, to restore into the new one."""
        if not await self._git.branch_tip(tree.checkout, workspace.branch):
            raise HostError(
                f"{workspace.project} no longer has the branch {workspace.branch}.\n"
                "Send `!base BRANCH` to start it again. The files that it had are kept."
            )
        await run_sync(removal.set_aside, tree, tree.kept)

    async def _archive(self, workspace: Workspace, tree: Worktree) -> None:
        """Remove an iteration's worktree, or only its caches if it could not be recreated."""
        git = self._git
        await checkouts.recover(git, tree.root)
        found = await inventory.take(git, tree.root)
        head = await git.head_ref(tree.root)
        if (
            await submodules.share_commits(git, tree.root, tree.checkout)
            and await submodules.are_all_in(git, tree.root, tree.checkout)
            and found.is_restorable
            and head == f"refs/heads/{workspace.branch}"
            and not (git_dir(tree.root) / "locked").exists()
            and not await _untracked(git, tree.root)
        ):
            await removal.remove(tree, found, await local_files.copied(git, workspace))
        else:
            await run_sync(removal.trim, tree, found)

    async def _close_copy(self, workspace: Workspace, tree: Worktree) -> None:
        git = self._git
        found = await inventory.take(git, tree.root, only_checks_ran=not workspace.is_lasting)
        await submodules.share_commits(git, tree.root, tree.checkout)
        await removal.remove(tree, found, await local_files.included(git, workspace))


async def _require_free_prefix(git: Git, workspace: Workspace) -> None:
    prefix = workspace.branch.partition("/")[0]
    if await git.branch_tip(workspace.checkout, prefix):
        raise HostError(
            f"Git cannot make {workspace.branch} while the project has a branch called {prefix}.\n"
            f"Rename that one: git branch -m {prefix} NEW-NAME"
        )


async def _settings_for_adding(git: Git, workspace: Workspace, commit: str) -> dict[str, str]:
    """Git's settings for making the worktree: with the user's hooks, unless `commit` changed them.

    A new branch has no `commit` yet.
    """
    checkout = Path(workspace.checkout)
    settings = await git.settings_for_worktree(checkout)
    if commit and await hooks.exist(git, checkout, hooks.CHECKOUT):
        # Where the commit's history leaves the user's own branches.
        ours = ("--exclude=iteration/*", "--exclude=worktree-agent-*", "--branches")
        listed = await git(checkout, "rev-list", "--boundary", commit, "--not", *ours, "--")
        starts = [line[1:] for line in listed.split() if line[0] == "-"]
        is_unrelated = listed and not starts
        start = starts[0] if starts else commit
        if is_unrelated or not await hooks.are_unchanged(
            git, checkout, hooks.CHECKOUT, start, commit, is_merged=False
        ):
            settings |= NO_HOOKS
    return settings


async def _untracked(git: Git, root: Path) -> list[str]:
    names = await git.paths(root, "ls-files", "-z", "--others", "--exclude-standard")
    return placeholders.without(root, names)


async def _widen_sparse_checkout(git: Git, workspace: Workspace) -> None:
    """Add the iteration's documents folder to a sparse checkout, so `git add` accepts it."""
    root = Path(workspace.root)
    if not (git_dir(root) / "info/sparse-checkout").exists():
        return
    if await git.maybe(root, "config", "--type=bool", "core.sparseCheckout") == "true":
        documents = Path(workspace.subdir, "features", workspace.iteration)
        await git.maybe(root, "sparse-checkout", "add", str(documents))
