"""The `Host` implementation for this machine."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio

from relay import files
from relay.agents.base import Agent, require_capabilities
from relay.agents.claude import transcript
from relay.agents.claude.cli import Claude
from relay.agents.claude.project_config import copies
from relay.agents.codex.cli import Codex
from relay.agents.health import check_health, reach
from relay.browsing import changes, documents
from relay.browsing.results import DocumentKind, IterationFile
from relay.commit_history import reader as history_reader
from relay.commit_history.query import HistoryQuery
from relay.git import diffs, projects, state_files
from relay.git.checkpoints import copied
from relay.git.cli import Git
from relay.git.local_repo import LocalGitRepo
from relay.host import (
    BaseChange,
    Completed,
    Leftover,
    ProjectInfo,
    Run,
    SandboxStatus,
    SubagentWork,
)
from relay.host.errors import with_host_errors
from relay.job_data import JobStatus, PageView, Screenshot
from relay.jobs import logs, screenshots
from relay.jobs.supervisor import Supervisor
from relay.manifests import reading
from relay.manifests.proposal import SuggestedSettings
from relay.patches import Diff
from relay.processes import deploys
from relay.processes.spawn import Processes, scrubbed
from relay.repo import MovedRef, PutBack
from relay.run_git.files import RunGitFiles
from relay.run_git.watch import RunGitWatch
from relay.runs import CannotRun, ProjectConfig, Provider, ProviderDown, RunSpec, SessionPoints
from relay.sandbox.limits import FileLimits, file_limits
from relay.sandbox.support import SandboxSupport
from relay.secrets.env_files import EnvFiles
from relay.spec_kit import engine
from relay.spec_kit import files as spec_files
from relay.spec_kit import program as specify
from relay.starting import creation, uncommitted
from relay.starting.results import CopiedWork, NewProject, TerminalSession, UncommittedWork
from relay.workspace import Workspace
from relay.worktrees import merging, removal
from relay.worktrees.setup import SETUP_LIMIT, Setups
from relay.worktrees.workspaces import Workspaces


@dataclass(frozen=True)
class Machine:
    process_dir: Path  # where running processes are recorded; used by one instance at a time
    data_dir: Path
    environ: Mapping[str, str]
    claude: str = "claude"
    project_roots: tuple[Path, ...] = ()
    private: tuple[Path, ...] = ()  # denied to the agent's file tools
    secrets: tuple[str, ...] = ()  # values that no child inherits
    codex: str = "codex"
    project_paths: tuple[Path, ...] = ()  # projects that the config names by their path


@with_host_errors
class LocalHost:
    def __init__(self, machine: Machine, processes: Processes) -> None:
        self._machine = machine
        self._workspaces = Workspaces(processes)
        self._git = Git(processes)
        self._setups = Setups(self._git)
        self._processes = processes
        self._env_files = EnvFiles()
        self._jobs = Supervisor(processes)
        self._sandbox = SandboxSupport(processes)
        self._claude = Claude(
            processes,
            machine.claude,
            machine.environ,
            machine.private,
            self.file_limits,
            self._sandbox,
        )
        self._codex = Codex(processes, machine.codex)
        self._agents: dict[str, Agent] = {"claude": self._claude, "codex": self._codex}
        self.repo = LocalGitRepo(processes)
        self._run_git = RunGitWatch(processes, machine.data_dir)

    @classmethod
    @asynccontextmanager
    async def open(cls, machine: Machine) -> AsyncIterator[LocalHost]:
        env = scrubbed(machine.environ, machine.secrets)
        async with Processes.open(machine.process_dir, env) as processes:
            host = cls(machine, processes)
            await host._run_git.recover()
            try:
                yield host
            finally:
                with anyio.CancelScope(shield=True):
                    await host._jobs.stop_all()
                    await host._end_idle_processes()

    async def reconfigure(self, machine: Machine) -> None:
        """Use these programs, projects and secrets from now on. What is running continues."""
        before, self._machine = self._machine, machine
        self._claude.program.configured, self._codex.command = machine.claude, machine.codex
        self._processes.env = scrubbed(self._processes.env, machine.secrets)
        if machine != before:  # a warm process has the old environment and limits
            await self._end_idle_processes()

    def withhold(self, secret: str) -> None:
        """Remove `secret` from the environment of every program started from now on."""
        self._processes.env = scrubbed(self._processes.env, [secret])

    def file_limits(self, workspace: Workspace) -> FileLimits:
        """What a confined command in this workspace may read and write."""
        machine = self._machine
        projects = (*machine.project_roots, *machine.project_paths, machine.data_dir)
        limits = file_limits(workspace, machine.environ, private=machine.private, projects=projects)
        return RunGitFiles.of(workspace).added_to(limits) if workspace.branch else limits

    async def projects(self) -> dict[str, str]:
        return projects.list_projects(self._machine.project_roots)

    async def create_project(self, name: str, url: str, request: int) -> NewProject:
        return await creation.create(self._git, self._machine.project_roots, name, url, request)

    async def find_package(self, project: str, folders: tuple[str, ...]) -> str:
        return projects.find_package(project, folders)

    async def terminal_sessions(self, workspace: Workspace) -> tuple[TerminalSession, ...]:
        lookup = (self._processes.env, projects.users_checkouts(workspace))
        return await anyio.to_thread.run_sync(transcript.terminal_sessions, *lookup)

    async def uncommitted_work(self, workspace: Workspace, session: str) -> UncommittedWork | None:
        source = await self._open_beside_session(workspace, session)
        return await uncommitted.find(self._git, workspace, source) if source else None

    async def copy_work(self, workspace: Workspace, session: str) -> CopiedWork:
        source = await self._open_beside_session(workspace, session)
        return await uncommitted.copy(self._git, workspace, source) if source else CopiedWork()

    async def inherit_copied_work(self, workspace: Workspace, source: str) -> None:
        await copied.inherit(self._git, workspace, source)

    async def project_info(self, project: str) -> ProjectInfo:
        return await projects.project_info(self._git, self._machine.data_dir, project)

    async def suggest_settings(self, project: str, base: str) -> SuggestedSettings:
        return await reading.suggest(self._processes, project, base)

    async def open_workspace(
        self, workspace: Workspace, env_files: tuple[str, ...] | None = None
    ) -> None:
        await self._workspaces.open(workspace, env_files)

    async def set_up(
        self, workspace: Workspace, command: str, confined: bool, again: bool = False
    ) -> Completed | None:
        run = partial(self.run_in_worktree, workspace, command, SETUP_LIMIT, confined)
        return await self._setups.run_once(workspace, command, run, again=again)

    async def run_in_worktree(
        self, workspace: Workspace, command: str, seconds: float, confined: bool
    ) -> Completed:
        limits = self.file_limits(workspace) if confined else None
        return await self._processes.shell(command, workspace.workdir, seconds, limits)

    async def close_workspace(self, workspace: Workspace) -> None:
        await self._jobs.stop_all(workspace.workdir)
        await self._end_idle_processes(workspace.workdir)
        if workspace.branch:
            await anyio.to_thread.run_sync(self._run_git.forget, workspace)
        await self._workspaces.close(workspace)
        copies.remove(workspace)

    async def kept_bytes(self, workspace: Workspace) -> int:
        return await anyio.to_thread.run_sync(removal.kept_bytes, Path(workspace.data))

    async def change_base(self, workspace: Workspace, base: str, since: str) -> BaseChange:
        return await self._workspaces.change_base(workspace, base, since)

    async def protected_in_base(self, workspace: Workspace) -> tuple[str, ...]:
        return await merging.protected_in_base(self._git, workspace)

    async def merge_base_in(
        self, workspace: Workspace, options: tuple[str, ...]
    ) -> tuple[str, ...]:
        return await self._workspaces.merge_base_in(workspace, options)

    async def moved_refs(self, workspace: Workspace) -> tuple[MovedRef, ...]:
        return self._run_git.moved(workspace)

    async def put_back_refs(self, workspace: Workspace, report: int) -> tuple[PutBack, ...]:
        return await self._run_git.put_back(workspace, report)

    async def keep_refs(self, workspace: Workspace, report: int) -> tuple[MovedRef, ...]:
        return await self._run_git.keep(workspace, report)

    async def diff(
        self, workspace: Workspace, between: tuple[str, str] | None = None
    ) -> Diff | None:
        return await diffs.diff(self._git, workspace, between)

    async def read_changes(self, workspace: Workspace, merges: tuple[str, ...]) -> Diff | None:
        return await changes.read(self._git, workspace, merges, self._machine.private)

    async def documents(self, workspace: Workspace) -> tuple[IterationFile, ...]:
        return await documents.listed(self._git, workspace, self._machine.private)

    async def read_document(
        self, workspace: Workspace, kind: DocumentKind, name: str
    ) -> bytes | None:
        return await documents.read(self._git, workspace, kind, name, self._machine.private)

    async def read_history(self, workspace: Workspace, query: HistoryQuery) -> str:
        return await history_reader.read(self._git, workspace, query, self._machine.private)

    async def put_file(self, workspace: Workspace, name: str, data: bytes) -> str:
        return str(files.put(workspace, name, data))

    async def get_file(self, workspace: Workspace, path: str, limit: int) -> bytes:
        return await files.read_to_send(self._git, workspace, path, limit, self._machine.private)

    async def remove_files(self, workspace: Workspace, paths: tuple[str, ...]) -> None:
        files.remove(workspace, paths)

    async def env_fingerprints(self, workspace: Workspace) -> tuple[str, ...]:
        roots = (workspace.project, workspace.workdir)
        return await anyio.to_thread.run_sync(self._env_files.fingerprints, *roots)

    async def list_files(self, workspace: Workspace, folder: str, since: float) -> dict[str, str]:
        return await anyio.to_thread.run_sync(files.written, workspace, folder, since)

    async def write_state_files(
        self, project: str, state: str | None, tasks: dict[int, str]
    ) -> None:
        await state_files.write(self._git, project, state, tasks)

    async def remove_subagent_worktree(self, workspace: Workspace, agent: str) -> SubagentWork:
        return await self._workspaces.remove_subagent_worktree(workspace, agent)

    async def shell(self, cwd: str, command: str, seconds: float) -> Completed:
        return await self._processes.shell(command, cwd, seconds)

    async def deploy(
        self, workspace: Workspace, key: str, cwd: str, command: str, seconds: float
    ) -> Completed:
        return await deploys.run(self._processes, workspace, key, cwd, command, seconds)

    async def deployed(self, workspace: Workspace, key: str) -> Completed | None:
        return deploys.ended(workspace, key)

    async def start_job(self, workspace: Workspace, job: int, command: str, confined: bool) -> int:
        limits = self.file_limits(workspace) if confined else None
        return await self._jobs.start(workspace, job, command, limits)

    async def job_status(
        self, workspace: Workspace, job: int, seconds: float, until_listening: bool
    ) -> JobStatus:
        return await self._jobs.status(workspace, job, seconds, until_listening)

    async def job_log(self, workspace: Workspace, job: int, characters: int) -> str:
        return logs.tail(logs.path_of(workspace, job), characters)

    async def stop_job(self, workspace: Workspace, job: int) -> None:
        await self._jobs.stop(workspace, job)

    async def has_specify(self) -> bool:
        return specify.find(self._processes.env) is not None

    async def spec_kit_instructions(self, workspace: Workspace) -> dict[str, str]:
        return spec_files.instructions(workspace)

    async def set_up_spec_kit(self, workspace: Workspace) -> None:
        await spec_files.set_up(self._processes, self._git, workspace)

    async def next_spec_step(self, workspace: Workspace, verdicts: dict[str, str]) -> str:
        return await engine.next_step(self._processes, workspace, verdicts)

    async def has_browser(self) -> bool:
        return screenshots.is_available(self._processes.env)

    async def screenshot(self, workspace: Workspace, view: PageView) -> Screenshot:
        addresses = await self._jobs.addresses(workspace.workdir)
        taken = await screenshots.take(self._processes, view, addresses)
        documents.keep_screenshot(workspace, taken.file_name(view), taken.data)
        return taken

    async def reach(self, url: str) -> str:
        return await reach(url)

    async def leftovers(self) -> tuple[Leftover, ...]:
        return await self._processes.leftovers(self._machine.data_dir)

    async def sandbox_status(self, retry: bool = False) -> SandboxStatus:
        return await self._sandbox.status(retry=retry)

    async def copy_project_config(self, workspace: Workspace, confined: bool) -> ProjectConfig:
        limits = partial(self.file_limits, workspace) if confined else None
        arguments = (workspace, limits, self._processes.env)
        return await anyio.to_thread.run_sync(copies.write, *arguments)

    async def claude_command(self) -> str:
        return await self._claude.program.command()

    async def disabled_plugins(self) -> tuple[str, ...]:
        return await self._claude.disabled_plugins()

    async def probe_local(self, provider: Provider) -> CannotRun | ProviderDown | None:
        return await self._agents[provider.agent].check(provider) or await check_health(provider)

    async def probe_provider(self, provider: Provider, cwd: str) -> CannotRun | ProviderDown | None:
        return await self._agents[provider.agent].probe(provider, cwd)

    async def session_points(self, session: str, prompt_id: str) -> SessionPoints:
        return await self._claude.session_points(session, prompt_id)

    async def start_ahead(self, spec: RunSpec) -> None:
        await self._agents[spec.provider.agent].start_ahead(spec)

    def run(self, spec: RunSpec) -> AbstractAsyncContextManager[Run]:
        agent = self._agents[spec.provider.agent]
        require_capabilities(agent, spec)
        run = agent.run(spec)
        return self._run_git.around(spec.sandbox.workspace, run) if spec.sandbox else run

    async def _open_beside_session(self, workspace: Workspace, session: str) -> Path | None:
        """The other checkout that the session has worked in. If there is one, open the worktree."""
        used = await anyio.to_thread.run_sync(transcript.directories, self._processes.env, session)
        if source := uncommitted.source_among(used, workspace):
            await self._workspaces.open(workspace)
        return source

    async def _end_idle_processes(self, cwd: str | None = None) -> None:
        for agent in self._agents.values():
            await agent.end_idle_processes(cwd)
