"""The `claude` program on this machine: probing it and running it."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

import anyio

from relay import masking
from relay.agents.api_errors import probe_fault, shell_command
from relay.agents.base import Capability
from relay.agents.claude import bare_mode, launch, transcript, wire
from relay.agents.claude.launch_key import LaunchKey
from relay.agents.claude.linger import WarmProcess, WarmProcessPool
from relay.agents.claude.network import access
from relay.agents.claude.program import Program
from relay.agents.claude.sandbox import settings as sandbox_settings
from relay.agents.claude.sandbox.settings import SandboxLaunch
from relay.agents.claude.stream import Stream
from relay.git.cli import Git
from relay.host import HostError, Run
from relay.host.errors import as_host_error
from relay.processes.spawn import Processes
from relay.run_git.files import git_environment
from relay.runs import (
    CannotRun,
    Ended,
    ModelResponded,
    Prompt,
    Provider,
    ProviderDown,
    RunSpec,
    SessionPoints,
    Started,
    Update,
)
from relay.sandbox.limits import FileLimits
from relay.sandbox.support import SandboxSupport
from relay.workspace import Workspace

PROBE_LIMIT = 60
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
CONTINUE_PROMPT = (
    "Your last run was interrupted, and the user has seen no answer. Continue the same request "
    "from where you were. Do not repeat tool calls that finished. The outcome of a call that was "
    "cut off is unknown: look at its effects before you decide whether to run it again."
)


class Claude:
    """Claude Code as an `Agent`."""

    capabilities = frozenset(Capability)

    def __init__(
        self,
        processes: Processes,
        command: str,
        keys: Mapping[str, str],
        private: Sequence[Path],
        file_limits: Callable[[Workspace], FileLimits],
        sandbox: SandboxSupport,
    ) -> None:
        self._processes, self._keys, self._private = processes, keys, private
        self._file_limits, self._sandbox = file_limits, sandbox
        self.program = Program(processes, command)
        self._warm = WarmProcessPool()

    async def check(self, provider: Provider) -> CannotRun | ProviderDown | None:
        if fault := await self.program.check():
            return fault
        if provider.api_key_env and not self._keys.get(provider.api_key_env):
            return CannotRun("no_key", provider.api_key_env)
        return None

    async def end_idle_processes(self, cwd: str | None = None) -> None:
        await self._warm.end(lambda idle: cwd in (None, idle.cwd))

    async def disabled_plugins(self) -> tuple[str, ...]:
        argv = [await self.program.path(), "plugin", "list", "--json"]
        done = await self._processes.capture(argv, "/", PROBE_LIMIT)
        try:
            listed = [(p["id"].partition("@")[0], p["enabled"]) for p in json.loads(done.output)]
        except (ValueError, KeyError, TypeError):
            raise HostError(f"claude plugin list: {masking.head(done.output, 1000)}") from None
        # One name may be installed from two marketplaces, or in two scopes.
        return tuple(name for name, _ in listed if (name, True) not in listed)

    async def session_points(self, session: str, prompt_id: str) -> SessionPoints:
        lookup = (self._processes.env, session, prompt_id)
        return await anyio.to_thread.run_sync(transcript.points, *lookup)

    async def probe(self, provider: Provider, cwd: str) -> CannotRun | ProviderDown | None:
        spec = RunSpec(cwd, Prompt("ping"), provider, max_seconds=PROBE_LIMIT)
        fault = None
        async with self._start(spec, launch.probe_arguments(provider), launch.PROBE_ENV) as stream:
            await stream.write(wire.user_message(spec.prompt))
            async for event in stream:
                match event:
                    case ModelResponded():  # the probe passed; more would only hit the token cap
                        break
                    case Ended(outcome):
                        fault = probe_fault(outcome, PROBE_LIMIT)
        # Bare mode reads no login, so it may also be why the probe has failed.
        return bare_mode.FAULT if stream.may_be_bare and await self._is_bare(spec) else fault

    async def _is_bare(self, probe: RunSpec) -> bool:
        """Whether Claude Code is in bare mode. Starts it with tools and reads the init event."""
        spec = replace(probe, prompt=bare_mode.CHECK)
        async with self._start(spec, launch.BARE_CHECK_ARGUMENTS, launch.PROBE_ENV) as stream:
            await stream.write(wire.user_message(spec.prompt))
            async for event in stream:
                if isinstance(event, Started | Ended):
                    return event == Ended(bare_mode.FAULT)
        return False

    @asynccontextmanager
    async def run(self, spec: RunSpec) -> AsyncIterator[Run]:
        sandbox, key = await self._plan(spec)
        async with AsyncExitStack() as stack:
            stream = await self._enter(spec, sandbox, key, stack)
            stream.on_sandbox_failure = self._sandbox.record_failure
            yield stream
            if spec.linger and (session := stream.reusable_session):
                mark = await self._bookmark(session, stream.message_ids)
                idle = WarmProcess(stream, stack.pop_all(), spec.cwd, key, mark)
                self._warm.keep(idle, spec.linger)
                return
            await stream.finish()
        if session := stream.paused_session:
            with suppress(HostError):  # the answer's own run will report it
                await self.start_ahead(replace(spec, session=session, resume_at=""))

    async def start_ahead(self, spec: RunSpec) -> None:
        if not spec.linger or spec.resume_at or await self.check(spec.provider):
            return
        sandbox, key = await self._plan(spec)
        if self._warm.has(spec.session, key):
            return
        await self._warm.make_way(spec.cwd, spec.session)
        # Placed first, so that whatever the process might miss comes after it.
        mark = await self._bookmark(spec.session, ()) if spec.session else None
        if mark is None or mark.is_at_end():  # or else the session is lost
            stack = AsyncExitStack()
            stream = await stack.enter_async_context(self._start_run(spec, sandbox))
            self._warm.keep(WarmProcess(stream, stack, spec.cwd, key, mark), spec.linger)

    async def _bookmark(self, session: str, ours: Collection[str]) -> transcript.Bookmark:
        where = (self._processes.env, session, ours)
        return await anyio.to_thread.run_sync(transcript.Bookmark.place, *where)

    async def _plan(self, spec: RunSpec) -> tuple[SandboxLaunch | None, LaunchKey]:
        """Work out what a new process would be started with. It reads many files."""
        program, key_name = await self.program.path(), spec.provider.api_key_env
        env = {**self._processes.env, key_name: self._keys.get(key_name, "")}

        def plan() -> tuple[SandboxLaunch | None, LaunchKey]:
            sandbox = self._prepare_sandbox(spec)
            return sandbox, LaunchKey.of(spec, sandbox, program, env)

        with as_host_error():
            return await anyio.to_thread.run_sync(plan)

    def _prepare_sandbox(self, spec: RunSpec) -> SandboxLaunch | None:
        if spec.sandbox is None:
            return None
        limits = self._file_limits(spec.sandbox.workspace)
        root = spec.project_config.root if spec.project_config else spec.sandbox.workspace.project
        return sandbox_settings.prepare(spec.sandbox, limits, self._processes.env, root)

    async def _enter(
        self, spec: RunSpec, sandbox: SandboxLaunch | None, key: LaunchKey, stack: AsyncExitStack
    ) -> Stream:
        """Send the prompt to the session's waiting process if that fits, or to a new one."""
        needs_unused = spec.maybe_sent or spec.prompt.is_slash_command

        def fits(idle: WarmProcess) -> bool:
            may_reuse = idle.stream.is_unused or not needs_unused
            return may_reuse and not spec.resume_at and idle.fits(spec.session, key)

        maybe_sent = spec.maybe_sent
        if not spec.bare and (idle := await self._warm.take(spec.cwd, spec.session, fits)):
            stack.push_async_exit(idle.stack)
            if idle.stream.is_unused:
                changes = self._changes(idle.key, key, spec, sandbox)
                prompt, update = await self._prompt(spec, maybe_sent), await self._update(spec)
                if await idle.stream.open(spec, prompt, update, changes):
                    return idle.stream
            elif await idle.stream.wake(spec):
                return idle.stream
            else:
                maybe_sent = True
            await stack.aclose()
        prompt = await self._prompt(spec, maybe_sent)
        stream = await stack.enter_async_context(self._start_run(spec, sandbox))
        await stream.open(spec, prompt, await self._update(spec))
        return stream

    async def _prompt(self, spec: RunSpec, maybe_sent: bool) -> Prompt:
        """The run's prompt, unless the session holds it already."""
        if maybe_sent and spec.session:
            lookup = (self._processes.env, spec.session, spec.prompt.id)
            if await anyio.to_thread.run_sync(transcript.holds, *lookup):
                return Prompt(CONTINUE_PROMPT)
        return spec.prompt

    async def _update(self, spec: RunSpec) -> str:
        """The block with what the session lacks of the run's update, going by its transcript."""
        latest: str | None = Update.NONE
        if spec.update and spec.session:
            lookup = (self._processes.env, spec.session, bool(spec.resume_at))
            latest = await anyio.to_thread.run_sync(transcript.latest_update, *lookup)
        return wire.update_block(spec.update, latest)

    def _changes(
        self, had: LaunchKey, wanted: LaunchKey, spec: RunSpec, sandbox: SandboxLaunch | None
    ) -> list[wire.Json]:
        """The requests that give a process what has been decided since it was started ahead."""
        changes = []
        if had.mode != wanted.mode:
            changes.append(wire.control_request("set_permission_mode", mode=wanted.mode))
        if had.grants != wanted.grants:
            settings = launch.granted_settings(spec, self._private, sandbox)
            changes.append(wire.control_request("apply_flag_settings", settings=settings))
        return changes

    def _start_run(
        self, spec: RunSpec, sandbox: SandboxLaunch | None
    ) -> AbstractAsyncContextManager[Stream]:
        arguments = launch.run_arguments(spec, self._private, sandbox)
        env, limits = launch.run_environment(spec, sandbox), sandbox.limits if sandbox else None
        return self._start(spec, arguments, env, limits)

    @asynccontextmanager
    async def _start(
        self,
        spec: RunSpec,
        arguments: list[str],
        extra_env: Mapping[str, str],
        limits: FileLimits | None = None,
    ) -> AsyncIterator[Stream]:
        argv = [await self.program.path(), *arguments]
        key = self._keys.get(spec.provider.api_key_env, "").strip()
        env = {**launch.environment(self._processes.env, spec.provider, key), **extra_env}
        env |= access.environment(spec, env) | git_environment(spec, env)
        git = Git(self._processes)
        env |= await git.ceiling_env(Path(spec.cwd)) | await git.identity_env(spec.cwd)
        with tempfile.TemporaryFile() as stderr:  # a file cannot fill up and block as a pipe can
            spawning = self._processes.spawn(argv, spec.cwd, env, subprocess.PIPE, stderr)
            async with spawning as process:
                yield Stream(process, stderr, spec, _login_command(argv[0], env), limits)


def _login_command(program: str, env: Mapping[str, str]) -> str:
    """The shell command that logs in, or "" if a key in the environment overrides a login."""
    if any(map(env.get, _KEYS)):
        return ""
    return shell_command([program, "auth", "login"], env, "CLAUDE_CONFIG_DIR")
