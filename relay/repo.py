"""The interface to a project's git repository: reading commits, merging and reverting."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, Protocol

from relay.remote_methods import remote
from relay.workspace import Workspace

# Limits on a checkpoint's uncommitted work. A file over the first is left out.
MAX_CHECKPOINT_FILE_MB, MAX_CHECKPOINT_MB, MAX_CHECKPOINT_FILES = 20, 200, 5000
MOST_LISTED_COMMITS, MAX_SCANNED_FILE_MB = 500, 50  # of a push


@dataclass(frozen=True)
class BranchStatus:
    """The state of an iteration's branch and worktree."""

    head: str
    fork: str  # the last commit that it shares with its base
    on_branch: bool  # whether its worktree still has it checked out
    uncommitted: tuple[str, ...]
    leaked: tuple[str, ...]  # private files that one of its commits holds


@dataclass(frozen=True)
class RemoteLogin:
    """A forge's token. Git gets it through the environment, and sends it only to `url`."""

    url: str  # such as https://github.com
    token: str = field(repr=False)


FetchFault = Literal["needs_login", "gone", "failed"]


@dataclass(frozen=True)
class Upstream:
    """The remote branch that a base tracks, and how the two compare."""

    base: str
    local: str  # the base's commit
    name: str  # such as origin/main
    remote: str  # such as origin
    remote_ref: str  # such as refs/heads/main
    commit: str = ""  # empty if it has never been fetched
    ahead: int = 0  # commits that only the base has
    behind: int = 0  # commits that only the upstream has
    fault: FetchFault | None = None  # why a fetch failed; the rest is then as last fetched
    detail: str = ""  # git's error
    url: str = ""  # the remote's, if it needs a login

    @property
    def has_diverged(self) -> bool:
        return bool(self.ahead and self.behind)

    @property
    def leads(self) -> bool:
        """Whether it has all of the base, and more."""
        return bool(self.behind and not self.ahead)

    @property
    def tip(self) -> str:
        """The commit that work starts from and merges onto."""
        return self.commit if self.leads else self.local


@dataclass(frozen=True)
class Push:
    """A commit, and the branch of a remote that it is to become."""

    commit: str
    remote: str  # such as origin
    branch: str
    base: str = ""  # another branch of the remote, whose commits are not outgoing
    url: str = ""  # set by `push_of`, for finding the forge; it has no user name or password


@dataclass(frozen=True)
class OutgoingCommit:
    id: str
    subject: str


@dataclass(frozen=True)
class SecretPlace:
    """A file's content, a file's name, a commit's message, or a file too large to read."""

    kind: Literal["file", "name", "message", "unread"]
    commit: str
    path: str = ""  # for a name, its folder


@dataclass(frozen=True)
class Outgoing:
    """What a push would publish, by the remote's own account of what it has."""

    push: Push
    tip: str  # the branch on the remote; empty if the push would create it
    since: tuple[str, ...]  # the remote's tips that the push builds on
    is_published: bool = False  # the branch on the remote has the commit already
    count: int = 0
    commits: tuple[OutgoingCommit, ...] = ()  # the latest first, MOST_LISTED_COMMITS at most
    ci_files: tuple[str, ...] = ()
    secrets: tuple[SecretPlace, ...] = ()  # known secrets, which forbid the push
    suspects: tuple[SecretPlace, ...] = ()  # text that only looks like a token, and unread files
    skips_hook: bool = False  # the commits changed the pre-push hook, so it will not be run


PushFault = Literal[
    "no_remote",
    "unreachable",
    "login",
    "moved",
    "secret",
    "hook",
    "submodule",
    "protected",
    "rejected",
]


@dataclass(frozen=True)
class PushRefusal:
    why: PushFault
    detail: str = ""  # the end of git's output, or the hook's


@dataclass(frozen=True)
class Conflict:
    output: str
    reverts: tuple[str, ...] = ()  # commits of the base that had to be undone first


@dataclass(frozen=True)
class MergePreview:
    """How an iteration's branch stands with its base. With nothing set, it merges cleanly."""

    landed: str = ""  # if all of its work is there already, the commit that brought it
    conflicts: tuple[str, ...] = ()
    reverts: tuple[str, ...] = ()  # commits of the base that a merge has to undo first
    merge_first: str = ""  # merging this first keeps work that has landed out of the conflicts
    taken_out: str = ""  # where it was merged by hand, if that has been reverted


@dataclass(frozen=True)
class Outline:
    """The line counts of a Python file and its classes, and its syntax error if it has one."""

    lines: int
    classes: dict[str, int]
    error: str = ""


@dataclass(frozen=True)
class MovedRef:
    """A ref that a run moved or deleted, or an entry that it dropped from or left on the stash."""

    iteration: str  # the name of its worktree
    ref: str
    old: str  # empty for an entry that was left on the stash
    new: str  # empty if it was deleted or dropped
    label: str = ""  # a stash entry's message
    above: tuple[str, ...] = ()  # the entries that were above it
    report: int = 0  # shared by those found together; it grows within a project
    state: Literal["open", "undone", "kept"] = "open"


@dataclass(frozen=True)
class PutBack:
    """The result of undoing a `MovedRef`."""

    move: MovedRef
    result: Literal["done", "already", "changed", "pruned"]
    now: str = ""  # if changed: the commit that the ref is at, and its subject; "" if it is gone


@dataclass(frozen=True)
class Checkpoint:
    """A working tree's state. `changed` and `patch` can compare the `files` of two."""

    head: str
    staged: str  # the index, as a tree
    files: str  # all that is on disk and not ignored, as a tree
    left_out: tuple[str, ...] = ()  # private files, large files and nested repositories
    left_branch_at: str = ""  # the tip of the iteration's branch, if HEAD was not on it
    base: str = ""  # the tip of the iteration's base
    merging: tuple[str, ...] = ()  # the other sides of an unfinished merge
    unmerged: tuple[str, ...] = ()  # its conflicts, as `git ls-files --unmerged` lists them

    def is_same_work(self, other: Checkpoint) -> bool:
        return (self.head, self.staged, self.files) == (other.head, other.staged, other.files)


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
        """Move the uncommitted work in these files to the stash. Returns those that had any."""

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
        """Whether `restore` would drop a commit that is "merged" or "pushed". Empty if not.

        Commits that the base already had at `base_then` do not count.
        """

    @remote(repeatable=True, paths=("workspace",))
    async def drop_checkpoints(self, workspace: Workspace) -> None: ...
