"""The interface to a project's git repository: reading commits, merging and reverting."""

from __future__ import annotations

from typing import Protocol

from relay.remote_methods import remote
from relay.repo.remotes import (
    Outgoing,
    Push,
    PushRefusal,
    RemoteLogin,
    Upstream,
)
from relay.repo.results import (
    BranchStatus,
    Checkpoint,
    Conflict,
    MergePreview,
    Outline,
    Unstashed,
)
from relay.workspace import Workspace


class GitRepo(Protocol):
    """A project's git operations, each safe to repeat. A `trial` is a throwaway worktree."""

    @remote(repeatable=True, paths=("workspace",))
    async def branch_status(self, workspace: Workspace) -> BranchStatus: ...

    @remote(repeatable=True, paths=("project",))
    async def changed(
        self, project: str, old: str, new: str, among: tuple[str, ...] = ()
    ) -> tuple[str, ...]:
        """The changed paths, from the repository root. `among` filters them by pattern."""

    @remote(repeatable=True, paths=("project",))
    async def patch(self, project: str, old: str, new: str) -> str: ...

    @remote(repeatable=True, paths=("project",))
    async def read(self, project: str, commit: str, path: str) -> str:
        """A file's text at a commit, or "" if it is absent. `path` is relative to the project."""

    @remote(repeatable=True, paths=("project",))
    async def outlines(
        self, project: str, commit: str, paths: tuple[str, ...], python: str
    ) -> dict[str, Outline]:
        """Measure the Python files among `paths`, with the interpreter `python` or our own."""

    @remote(repeatable=True, paths=("project",))
    async def tip(self, project: str, branch: str) -> str: ...

    @remote(repeatable=True, paths=("project",))
    async def upstream(self, project: str, base: str) -> Upstream | None:
        """The base's upstream as it was last fetched, if it has one."""

    @remote(repeatable=True, paths=("project",))
    async def fetch_upstream(
        self, project: str, base: str, seconds: float, login: RemoteLogin | None = None
    ) -> Upstream | None:
        """As `upstream`, after a fetch that never prompts. A failure is the result's `fault`."""

    @remote(repeatable=True, paths=("project",))
    async def catch_up_base(self, project: str, base: str) -> Upstream | None:
        """Fast-forward the base to its fetched upstream, if that leads, and compare them again.

        As with `advance`, local edits in the way raise.
        """

    @remote(repeatable=True, paths=("project",))
    async def push_of(self, project: str, branch: str) -> Push | None:
        """The branch's tip and where git would push it, if anywhere. It connects to nothing."""

    @remote(repeatable=True, paths=("project",))
    async def still_has(self, project: str, branch: str, commit: str) -> bool:
        """Whether the branch holds the commit, and has had no revert since."""

    @remote(repeatable=True, paths=("project",))
    async def outgoing(
        self,
        project: str,
        push: Push,
        fingerprints: tuple[str, ...],
        login: RemoteLogin | None = None,
    ) -> Outgoing | PushRefusal:
        """Ask the remote what it lacks, and search that for CI files and secrets.

        The known secrets are `fingerprints`, the login's token and the checkout's env files.
        """

    @remote(repeatable=True, paths=("project",))
    async def push(
        self, project: str, outgoing: Outgoing, login: RemoteLogin | None = None
    ) -> PushRefusal | None:
        """Run the pre-push hook, then push. It refuses `secrets`, and never forces or prompts."""

    @remote(repeatable=True, paths=("project",))
    async def contains(self, project: str, tip: str, commit: str) -> bool:
        """Whether `commit` is `tip`, or one of its ancestors."""

    @remote(repeatable=True, paths=("project",))
    async def pin(self, project: str, ref: str, commit: str) -> None: ...

    @remote(repeatable=True, paths=("project",))
    async def checkout_of(self, project: str, branch: str) -> str:
        """The top of the checkout that has this branch, if one has."""

    @remote(repeatable=True, paths=("project",))
    async def merges(self, project: str, branch: str, subject: str) -> tuple[str, ...]:
        """The branch's merge commits that have this subject, the latest first."""

    @remote(repeatable=True, paths=("project",))
    async def reverts(self, project: str, merges: tuple[str, ...], *tips: str) -> tuple[str, ...]:
        """The reverts of `merges` that are still in effect at `tips`, the latest first."""

    @remote(repeatable=True, paths=("workspace",))
    async def reconcile(
        self, workspace: Workspace, tip: str, earlier: tuple[str, ...], may_commit: bool = True
    ) -> MergePreview:
        """Compare the branch with `tip`. `earlier` are the router's merges of it.

        If only its older commits have landed, under other ids, a merge commit on the branch
        records that, so that git sees only the rest as its work.
        """

    @remote(repeatable=True, paths=("project",))
    async def edits(self, project: str, origin: str, head: str, path: str) -> tuple[str, ...]:
        """The branch's own commits that change `path` and have not landed, the latest first."""

    @remote(repeatable=True, paths=("trial",))
    async def merge(
        self, trial: Workspace, head: str, message: str, earlier: tuple[str, ...]
    ) -> str | Conflict:
        """Merge `head` into the trial as one commit, restoring any reverted `earlier` merge."""

    @remote(repeatable=True, paths=("trial",))
    async def separate_upstream(self, trial: Workspace, merge: str, upstream: Upstream) -> str:
        """Remake `merge` with the same files, so that reverting it keeps the upstream's commits."""

    @remote(repeatable=True, paths=("trial",))
    async def revert(self, trial: Workspace, merge: str) -> str | Conflict:
        """Return a commit that reverts `merge`, or `trial.commit` if it is already reverted."""

    @remote(repeatable=True, paths=("trial",))
    async def revert_landed(
        self, trial: Workspace, landed: str, fork: str, head: str, message: str
    ) -> str | Conflict:
        """As `revert`, for `fork..head`, which a forge merged, squashed or rebased as `landed`."""

    @remote(repeatable=True, paths=("project",))
    async def lacks_signature(self, project: str, commit: str) -> bool:
        """Whether the user signs commits, and this one could not be signed."""

    @remote(repeatable=True, paths=("workspace",))
    async def share_submodule_commits(self, workspace: Workspace) -> None:
        """Copy the worktree's submodule commits to the checkout, so a merge can use them."""

    @remote(repeatable=True, paths=("project",))
    async def advance(
        self, project: str, branch: str, old: str, new: str, iteration: str = ""
    ) -> bool:
        """Fast-forward to `new`. False if no longer at `old`; local edits in the way raise.

        Edits that were copied into `iteration`, and have not changed since, are replaced.
        """

    @remote(repeatable=True, paths=("project",))
    async def in_the_way(self, project: str, branch: str, new: str) -> tuple[str, ...]:
        """The uncommitted files, where the branch is checked out, that `new` would overwrite."""

    @remote(repeatable=True, paths=("project",))
    async def stash(
        self, project: str, branch: str, paths: tuple[str, ...], message: str
    ) -> tuple[str, ...]:
        """Move the uncommitted work in these files to the stash. Returns those that are there."""

    @remote(repeatable=True, paths=("project",))
    async def unstash(self, project: str, branch: str, message: str) -> Unstashed:
        """Put back the latest stash entry with this message, if all of it merges cleanly."""

    @remote(repeatable=True, paths=("workspace",))
    async def catch_up(self, workspace: Workspace) -> None:
        """Bring the iteration's branch up to its base, if it has no work that the base lacks."""

    @remote(repeatable=True, paths=("workspace",))
    async def checkpoint(self, workspace: Workspace, name: str, including: str = "") -> Checkpoint:
        """Keep the commits and the staged, unstaged and untracked files in the private ref `name`.

        It changes nothing else, so it may also be taken of the user's own checkout. The files
        that the tree `including` names are kept even if they are ignored.
        """

    @remote(repeatable=True, paths=("workspace",))
    async def restore(self, workspace: Workspace, target: Checkpoint) -> tuple[str, ...]:
        """Give an open worktree and its branch the state of any checkpoint of the repository.

        Ignored files stay. Returns the other paths that were left as they are.
        """

    @remote(repeatable=True, paths=("workspace",))
    async def published(self, workspace: Workspace, target: Checkpoint, base_then: str) -> str:
        """Returns "merged" or "pushed" if `restore` would drop such a commit, and otherwise "".

        Commits that the base already had at `base_then` do not count.
        """

    @remote(repeatable=True, paths=("workspace",))
    async def drop_checkpoints(self, workspace: Workspace) -> None: ...
