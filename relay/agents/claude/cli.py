"""The `claude` program on this machine: probing it and running it."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

import anyio

from relay import masking
from relay.agents.api_errors import probe_fault, shell_command
from relay.agents.base import Capability
from relay.agents.claude import bare_mode, launch, transcript, wire
from relay.agents.claude.linger import WarmProcess, WarmProcessPool
from relay.agents.claude.network import access
from relay.agents.claude.program import Program
from relay.agents.claude.sandbox import settings as sandbox_settings
from relay.agents.claude.sandbox.settings import SandboxLaunch
from relay.agents.claude.stream import Stream
from relay.git.cli import Git
from relay.host import HostError, Run
from relay.processes.spawn import Processes
from relay.run_git.files import git_environment
from relay.runs import (
    CannotRun,
    Ended,
    ModelSpoke,
    Prompt,
    Provider,
    ProviderDown,
    RunSpec,
    SessionPoints,
    Started,
)
from relay.sandbox.limits import FileLimits
from relay.sandbox.support import SandboxSupport
from relay.workspace import Workspace

PROBE_LIMIT = 60
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_READ_AT_START = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".mcp.json")
GO_ON = (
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
                    case ModelSpoke():  # the probe passed; more would only hit the token cap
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
        sandbox = await anyio.to_thread.run_sync(self._prepare_sandbox, spec)
        launch_key = self._launch_key(spec, await self.program.path()), sandbox
        async with AsyncExitStack() as stack:
            stream = await self._enter(spec, sandbox, launch_key, stack)
            stream.on_sandbox_failure = self._sandbox.record_failure
            yield stream
            if spec.linger and (session := stream.reusable_session):
                where = (self._processes.env, session, stream.message_ids)
                mark = await anyio.to_thread.run_sync(transcript.Bookmark.place, *where)
                idle = WarmProcess(stream, stack.pop_all(), spec.cwd, launch_key, mark)
                self._warm.keep(idle, spec.linger)
            else:
                await stream.finish()

    def _prepare_sandbox(self, spec: RunSpec) -> SandboxLaunch | None:
        if spec.sandbox is None:
            return None
        try:
            limits = self._file_limits(spec.sandbox.workspace)
            config = spec.project_config
            root = config.root if config else spec.sandbox.workspace.project
            return sandbox_settings.prepare(spec.sandbox, limits, self._processes.env, root)
        except OSError as error:
            raise HostError(str(error)) from error

    async def _enter(
        self,
        spec: RunSpec,
        sandbox: SandboxLaunch | None,
        launch_key: object,
        stack: AsyncExitStack,
    ) -> Stream:
        """Send the prompt to the session's idle process if that is reusable, or to a new one."""
        prompt, maybe_sent = spec.prompt, spec.maybe_sent
        may_reuse = not (maybe_sent or prompt.is_slash_command or spec.resume_at or spec.is_trial)
        if not spec.bare and (
            idle := await self._warm.take(spec.cwd, spec.session, may_reuse and launch_key)
        ):
            stack.push_async_exit(idle.stack)
            if await idle.stream.wake(spec):
                return idle.stream
            await stack.aclose()
            maybe_sent = True
        if maybe_sent and spec.session:
            lookup = (self._processes.env, spec.session, prompt.id)
            if await anyio.to_thread.run_sync(transcript.holds, *lookup):
                prompt = Prompt(GO_ON)
        arguments = launch.run_arguments(spec, self._private, sandbox)
        env, limits = launch.run_environment(spec, sandbox), sandbox.limits if sandbox else None
        stream = await stack.enter_async_context(self._start(spec, arguments, env, limits))
        await stream.write(wire.initialize(spec.system))
        await stream.write(wire.user_message(prompt))
        return stream

    def _launch_key(self, spec: RunSpec, program: str) -> object:
        """Return everything fixed at process start. A process is reusable while this is equal."""
        files = (
            Path(program),
            transcript.home(self._processes.env) / "CLAUDE.md",
            *(Path(spec.cwd, name) for name in _READ_AT_START),
        )
        given = replace(spec, prompt=Prompt("", id=""), session=None, maybe_sent=False)
        given = replace(given, resume_at="")
        # A directory that was removed and made again has another inode.
        place = (found := _stat(Path(spec.cwd))) and found.st_ino
        env = self._processes.env, self._keys.get(spec.provider.api_key_env)
        return given, place, env, [found and found.st_mtime_ns for found in map(_stat, files)]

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
        env |= await Git(self._processes).ceiling_env(Path(spec.cwd))
        with tempfile.TemporaryFile() as stderr:  # a file cannot fill up and block as a pipe can
            spawning = self._processes.spawn(argv, spec.cwd, env, subprocess.PIPE, stderr)
            async with spawning as process:
                yield Stream(process, stderr, spec, _login_command(argv[0], env), limits)


def _login_command(program: str, env: Mapping[str, str]) -> str:
    """The shell command that logs in, or "" if a key in the environment overrides a login."""
    if any(map(env.get, _KEYS)):
        return ""
    return shell_command([program, "auth", "login"], env, "CLAUDE_CONFIG_DIR")


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None
