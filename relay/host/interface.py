"""The interface to a machine, local or remote: its projects, its files and its programs."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from relay.browsing.results import DocumentKind, IterationFile
from relay.commit_history.query import HistoryQuery
from relay.host.results import (
    BaseChange,
    Completed,
    Leftover,
    ProjectInfo,
    SandboxStatus,
    SubagentWork,
)
from relay.job_data import JobStatus, PageView, Screenshot
from relay.manifests.proposal import SuggestedSettings
from relay.patches import Diff
from relay.remote_methods import declarations, remote
from relay.repo import GitRepo, MovedRef, PutBack
from relay.runs import (
    CannotRun,
    ProjectConfig,
    Provider,
    ProviderDown,
    Reply,
    RunEvent,
    RunSpec,
    SessionPoints,
)
from relay.starting.results import CopiedWork, NewProject, TerminalSession, UncommittedWork
from relay.workspace import Workspace


class Run(Protocol):
    """A running agent's events and replies. Time spent waiting for a reader is not a stall."""

    def __aiter__(self) -> AsyncIterator[RunEvent]: ...

    async def send(self, reply: Reply) -> None: ...


class Host(Protocol):
    """Arguments and results are serialisable, so that a host may be another machine."""

    @property
    def repo(self) -> GitRepo: ...

    @remote(repeatable=True, paths=())
    async def projects(self) -> dict[str, str]:
        """The directories directly under the project roots, by name."""

    @remote(repeatable=True, paths=())
    async def create_project(self, name: str, url: str, request: int) -> NewProject:
        """Make a repository under the first project root, or clone `url` there.

        Called again for the same `request`, it returns the project that it has made.
        """

    @remote(repeatable=True, paths=("project",))
    async def find_package(self, project: str, folders: tuple[str, ...]) -> str:
        """The directory that these names lead to inside the project, or "" if there is none."""

    @remote(repeatable=True, paths=("workspace",))
    async def terminal_sessions(self, workspace: Workspace) -> tuple[TerminalSession, ...]:
        """The sessions that the user has begun in the project's checkouts, the latest first."""

    @remote(repeatable=True, paths=("workspace",))
    async def uncommitted_work(self, workspace: Workspace, session: str) -> UncommittedWork | None:
        """What the iteration lacks of the uncommitted work in the session's directory."""

    @remote(repeatable=True, paths=("workspace",))
    async def copy_work(self, workspace: Workspace, session: str) -> CopiedWork:
        """Copy that work into the iteration's worktree, where it stays uncommitted."""

    @remote(repeatable=True, paths=("workspace",))
    async def inherit_copied_work(self, workspace: Workspace, source: str) -> None:
        """Let a fork, too, merge over the edits that were copied into the iteration `source`."""

    @remote(repeatable=True, paths=("project",))
    async def project_info(self, project: str) -> ProjectInfo: ...

    @remote(repeatable=True, paths=("project",))
    async def suggest_settings(self, project: str, base: str) -> SuggestedSettings:
        """What the manifests on `base`, or else at HEAD, suggest. Nothing of theirs is run."""

    @remote(repeatable=True, paths=("workspace",))
    async def open_workspace(
        self, workspace: Workspace, env_files: tuple[str, ...] | None = None
    ) -> None:
        """Create the branch, the worktree and the directories, where they are missing.

        The worktree gets copies of `env_files`, or of those that the project was last given.
        """

    @remote(repeatable=False, paths=("workspace",))
    async def set_up(
        self, workspace: Workspace, command: str, confined: bool, again: bool = False
    ) -> Completed | None:
        """As `run_in_worktree`, but None if it has already succeeded here, unless `again`."""

    @remote(repeatable=False, paths=("workspace",))
    async def run_in_worktree(
        self, workspace: Workspace, command: str, seconds: float, confined: bool
    ) -> Completed:
        """Run a command of the project. `confined` gives it the sandbox's file limits."""

    @remote(repeatable=True, paths=("workspace",))
    async def close_workspace(self, workspace: Workspace) -> None:
        """Delete the files that can be recreated. The rest are restored on the next open."""

    @remote(repeatable=True, paths=("workspace",))
    async def kept_bytes(self, workspace: Workspace) -> int:
        """The disk space used by files kept from the project's closed worktrees."""

    @remote(repeatable=True, paths=("workspace",))
    async def change_base(self, workspace: Workspace, base: str, since: str) -> BaseChange:
        """Rebase the iteration's own commits (those after `since`, if given) onto `base`."""

    @remote(repeatable=True, paths=("workspace",))
    async def protected_in_base(self, workspace: Workspace) -> tuple[str, ...]:
        """The files that merging the base in would change, and sandboxed commands cannot write."""

    @remote(repeatable=True, paths=("workspace",))
    async def merge_base_in(
        self, workspace: Workspace, options: tuple[str, ...]
    ) -> tuple[str, ...]:
        """Merge the base into the worktree with these `-X` options. Return the conflicts."""

    @remote(repeatable=True, paths=("workspace",))
    async def moved_refs(self, workspace: Workspace) -> tuple[MovedRef, ...]:
        """What the project's sandboxed runs have done to refs that are not theirs, oldest first."""

    @remote(repeatable=True, paths=("workspace",))
    async def put_back_refs(self, workspace: Workspace, report: int) -> tuple[PutBack, ...]:
        """Undo the moves of one report, except where the ref has changed again."""

    @remote(repeatable=True, paths=("workspace",))
    async def keep_refs(self, workspace: Workspace, report: int) -> tuple[MovedRef, ...]:
        """Accept the open moves of one report, and return them."""

    @remote(repeatable=True, paths=("workspace",))
    async def diff(
        self, workspace: Workspace, between: tuple[str, str] | None = None
    ) -> Diff | None:
        """Everything that differs from the base, committed or not, or else `between` two trees.

        None outside git, or if one of the trees is gone.
        """

    @remote(repeatable=True, paths=("workspace",))
    async def read_changes(self, workspace: Workspace, merges: tuple[str, ...]) -> Diff | None:
        """What the last of these merges brought to the base, or with none, what is not merged.

        It needs no worktree and makes none. None outside git, or if the commits are gone.
        """

    @remote(repeatable=True, paths=("workspace",))
    async def documents(self, workspace: Workspace) -> tuple[IterationFile, ...]:
        """The iteration's documents, deliverables and screenshots. It needs no worktree."""

    @remote(repeatable=True, paths=("workspace",))
    async def read_document(
        self, workspace: Workspace, kind: DocumentKind, name: str
    ) -> bytes | None:
        """The content of one of `documents`. None if there is no such file, or it holds a key."""

    @remote(repeatable=True, paths=("workspace",))
    async def read_history(self, workspace: Workspace, query: HistoryQuery) -> str:
        """A page of git's log, show, blame or diff for the project, without private files."""

    @remote(repeatable=True, paths=("workspace",))
    async def put_file(self, workspace: Workspace, name: str, data: bytes) -> str:
        """Keep an attachment under a safe, distinct name, and return its path."""

    @remote(repeatable=True, paths=("workspace",))
    async def get_file(self, workspace: Workspace, path: str, limit: int) -> bytes:
        """Read a file that the agent wants to send out."""

    @remote(repeatable=True, paths=("workspace",))
    async def remove_files(self, workspace: Workspace, paths: tuple[str, ...]) -> None:
        """Remove attachments, by the paths that `put_file` returned."""

    @remote(repeatable=True, paths=("workspace",))
    async def env_fingerprints(self, workspace: Workspace) -> tuple[str, ...]:
        """Fingerprints of the secrets in the checkout's and the worktree's env files."""

    @remote(repeatable=True, paths=("workspace",), relative_paths=("folder",))
    async def list_files(self, workspace: Workspace, folder: str, since: float) -> dict[str, str]:
        """The SHA-256 of each file under `folder` modified at or after `since`, by path."""

    @remote(repeatable=True, paths=("project",))
    async def write_state_files(
        self, project: str, state: str | None, tasks: dict[int, str]
    ) -> None:
        """Write our block in `.cc/STATE.md` (unless None), and a file per task in `.cc/tasks/`."""

    @remote(repeatable=True, paths=("workspace",))
    async def remove_subagent_worktree(self, workspace: Workspace, agent: str) -> SubagentWork:
        """Remove a subagent's worktree. If merged, its ignored files move to the iteration."""

    @remote(repeatable=False, paths=("cwd",))
    async def shell(self, cwd: str, command: str, seconds: float) -> Completed:
        """Run a command from the config, without the model's keys in its environment."""

    @remote(repeatable=False, paths=("workspace", "cwd"))
    async def deploy(
        self, workspace: Workspace, key: str, cwd: str, command: str, seconds: float
    ) -> Completed:
        """Like `shell`, but leave its processes running, and save its result under `key`."""

    @remote(repeatable=True, paths=("workspace",))
    async def deployed(self, workspace: Workspace, key: str) -> Completed | None:
        """How the deploy with this key ended, if it has."""

    @remote(repeatable=False, paths=("workspace",))
    async def start_job(self, workspace: Workspace, job: int, command: str, confined: bool) -> int:
        """Start a command that runs until it is stopped, and return its `$PORT`."""

    @remote(repeatable=True, paths=("workspace",))
    async def job_status(
        self, workspace: Workspace, job: int, seconds: float, until_listening: bool
    ) -> JobStatus:
        """Wait up to `seconds` for the job to end, or to listen. One never asked about is ended."""

    @remote(repeatable=True, paths=("workspace",))
    async def job_log(self, workspace: Workspace, job: int, characters: int) -> str:
        """The end of the job's output."""

    @remote(repeatable=True, paths=("workspace",))
    async def stop_job(self, workspace: Workspace, job: int) -> None:
        """End the job and every process that it started."""

    @remote(repeatable=True, paths=())
    async def has_specify(self) -> bool: ...

    @remote(repeatable=True, paths=("workspace",))
    async def spec_kit_instructions(self, workspace: Workspace) -> dict[str, str]:
        """The file with each step's instructions. Empty unless spec-kit is set up for Claude."""

    @remote(repeatable=True, paths=("workspace",))
    async def set_up_spec_kit(self, workspace: Workspace) -> None:
        """Commit those of spec-kit's files that the iteration's branch lacks."""

    @remote(repeatable=True, paths=("workspace",))
    async def next_spec_step(self, workspace: Workspace, verdicts: dict[str, str]) -> str:
        """Where spec-kit's engine pauses after these verdicts, by step. Empty at the end."""

    @remote(repeatable=True, paths=())
    async def has_browser(self) -> bool: ...

    @remote(repeatable=True, paths=("workspace",))
    async def screenshot(self, workspace: Workspace, view: PageView) -> Screenshot:
        """Open a page in a browser that can reach only this workspace's jobs."""

    @remote(repeatable=True, paths=())
    async def reach(self, url: str) -> str:
        """GET the URL. Return why that failed, or "" if it succeeded."""

    @remote(repeatable=True, paths=())
    async def leftovers(self) -> tuple[Leftover, ...]: ...

    @remote(repeatable=True, paths=())
    async def sandbox_status(self, retry: bool = False) -> SandboxStatus:
        """Whether a sandbox starts here. It is tried once, and after a failure again on `retry`."""

    @remote(repeatable=True, paths=("workspace",))
    async def copy_project_config(self, workspace: Workspace, confined: bool) -> ProjectConfig:
        """Copy the checkout's agent settings for a worktree. Its hooks are `confined`, or off."""

    @remote(repeatable=True, paths=())
    async def claude_command(self) -> str:
        """What the user types in a terminal on this machine to start Claude Code."""

    @remote(repeatable=True, paths=())
    async def disabled_plugins(self) -> tuple[str, ...]:
        """Claude Code's plugins that are installed but not enabled."""

    @remote(repeatable=True, paths=())
    async def probe_local(self, provider: Provider) -> CannotRun | ProviderDown | None:
        """Check the agent's program and the provider's health URL. None means no fault."""

    @remote(repeatable=True, paths=("cwd",))
    async def probe_provider(self, provider: Provider, cwd: str) -> CannotRun | ProviderDown | None:
        """Send the provider one tiny real request, configured as a run in `cwd` would be."""

    @remote(repeatable=True, paths=())
    async def session_points(self, session: str, prompt_id: str) -> SessionPoints: ...

    @remote(repeatable=True, paths=("spec",))
    async def start_ahead(self, spec: RunSpec) -> None:
        """Have a process wait `spec.linger` for a run like this, with any prompt and `system`."""

    @remote(repeatable=False, paths=("spec",))
    def run(self, spec: RunSpec) -> AbstractAsyncContextManager[Run]:
        """Start the agent. Leaving the block early kills it and all that it started."""


# Built at import, so that a method without `@remote` fails at once.
REMOTE_METHODS = declarations(Host, GitRepo)
