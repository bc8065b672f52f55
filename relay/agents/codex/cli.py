"""The `codex` program: one read-only turn, with the user's own Codex login and provider."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import IO

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from relay import masking, runs
from relay.agents.api_errors import classify, probe_fault, shell_command, with_login
from relay.agents.base import Capability
from relay.agents.codex import settings
from relay.host import HostError, Run
from relay.processes.spawn import Processes, tail

PROBE_LIMIT = 60
MAX_LINE = 64 * 1024 * 1024
_CLAUDE_VARIABLES = ("ANTHROPIC_", "CLAUDE_")
_TRY_AGAIN = re.compile(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)", re.I)


class Codex:
    """Codex as an `Agent`. It only reads and answers."""

    capabilities = frozenset[Capability]()

    def __init__(self, processes: Processes, command: str) -> None:
        self._processes, self.command = processes, command

    async def check(self, provider: runs.Provider) -> runs.CannotRun | None:
        if (program := self._processes.which(self.command)) is None:
            return runs.CannotRun("missing", self.command)
        try:
            settings.overrides("/", self._processes.env)
            done = await self._processes.capture([program, "--version"], "/", PROBE_LIMIT)
        except HostError as error:
            return runs.CannotRun("refused", str(error))
        return (
            None if done.code == 0 else runs.CannotRun("refused", masking.tail(done.output, 1000))
        )

    async def probe(
        self, provider: runs.Provider, cwd: str
    ) -> runs.CannotRun | runs.ProviderDown | None:
        spec = runs.RunSpec(cwd, runs.Prompt("ping"), provider, max_seconds=PROBE_LIMIT)
        async with self.run(spec) as run:
            async for event in run:
                if isinstance(event, runs.Ended):
                    return probe_fault(event.outcome, PROBE_LIMIT)
                break  # the model has responded
        return None

    @asynccontextmanager
    async def run(self, spec: runs.RunSpec) -> AsyncIterator[Run]:
        program = self._processes.which(self.command) or self.command
        argv = [program, "exec", "--json", "--sandbox", "read-only"]
        argv.append("--ignore-rules")  # a command that a rule allows would run outside the sandbox
        argv += ["--ephemeral", "--skip-git-repo-check"]
        argv += [f"--config={s}" for s in settings.overrides(spec.cwd, self._processes.env)]
        if spec.provider.model:
            argv.append(f"--model={spec.provider.model}")
        env = {k: v for k, v in self._processes.env.items() if not k.startswith(_CLAUDE_VARIABLES)}
        with tempfile.TemporaryFile() as stderr, tempfile.NamedTemporaryFile("w") as schema:
            if spec.schema:
                print(spec.schema, file=schema, flush=True)
                argv.append(f"--output-schema={schema.name}")
            async with self._processes.spawn(
                [*argv, "-"], spec.cwd, env, subprocess.PIPE, stderr
            ) as process:
                login = shell_command([program, "login"], env, "CODEX_HOME")
                yield _CodexRun(process, stderr, spec, login)

    async def start_ahead(self, spec: runs.RunSpec) -> None:
        """Codex cannot wait for its prompt."""

    async def end_idle_processes(self, cwd: str | None = None) -> None:
        """Codex keeps no process after its run."""


class _CodexRun:
    def __init__(self, process: Process, stderr: IO[bytes], spec: runs.RunSpec, login: str) -> None:
        self._process, self._stderr, self._spec, self._login = process, stderr, spec, login
        self._answer: str | None = None

    async def __aiter__(self) -> AsyncIterator[runs.RunEvent]:
        stdin, stdout, spec = self._process.stdin, self._process.stdout, self._spec
        assert stdin and stdout
        lines, deadline = BufferedByteReceiveStream(stdout), anyio.current_time() + spec.max_seconds
        parts = filter(None, (spec.system, spec.prompt.text, *spec.prompt.context))
        with anyio.CancelScope(deadline=deadline), suppress(anyio.BrokenResourceError, OSError):
            await stdin.send("\n\n".join(parts).encode())
            await stdin.aclose()
        event: runs.RunEvent | None = None
        while not isinstance(event, runs.Ended):
            event = runs.Ended(runs.Failed("overran"))
            with anyio.CancelScope(deadline=deadline):
                event = await self._next(lines)
            if event:
                yield event

    async def send(self, reply: runs.Reply) -> None:
        """Do nothing: Codex asks no questions and takes no mid-turn messages."""

    async def _next(self, lines: BufferedByteReceiveStream) -> runs.RunEvent | None:
        try:
            message = json.loads(await lines.receive_until(b"\n", MAX_LINE))
        except (anyio.IncompleteRead, anyio.DelimiterNotFound):
            return runs.Ended(runs.CannotRun("refused", tail(self._stderr, 1000)))
        except ValueError:
            return None
        match message:
            case {"type": "item.completed", "item": {"type": kind} as item} if kind != "error":
                is_first = self._answer is None
                self._answer = item["text"] if kind == "agent_message" else self._answer or ""
                return runs.ModelResponded() if is_first else None
            case {"type": "turn.completed", "usage": used}:
                read, written = used.get("input_tokens", 0), used.get("output_tokens", 0)
                cached = used.get("cached_input_tokens", 0)
                usage = runs.Usage(read + written, 0, read - cached, written, cached)
                return runs.Ended(runs.Answered(self._answer or ""), usage)
            case {"type": "turn.failed", "error": {"message": error_text}}:
                return runs.Ended(with_login(_classified(error_text), self._login))
            case {"type": "error", "message": error_text} if error_text.startswith("Reconnecting"):
                # Codex would retry five more times, which cannot fix a quota or account error.
                fault = _classified(error_text.partition("(")[2].removesuffix(")"))
                if isinstance(fault, runs.ProviderDown) and fault.kind in ("quota", "account"):
                    return runs.Ended(with_login(fault, self._login))
        return None


def _classified(error_text: str) -> runs.Outcome:
    error_text = re.sub(r", url: \S+", "", error_text)  # it may hold a key
    stated = re.search(r"status:? (\d{3})\b", error_text)
    status = int(stated[1]) if stated else None
    if error_text.startswith("{"):  # Codex passes on the body of a 400 as it is
        status = 400
    fault = classify(status, error_text)
    if isinstance(fault, runs.ProviderDown) and fault.kind is runs.OutageKind.QUOTA:
        return replace(fault, resets_at=fault.resets_at or _local_reset(error_text))
    return fault


def _local_reset(error_text: str) -> float | None:
    """Parse the quota reset time. Codex gives local time, no seconds, and no date if today."""
    if not (stated := _TRY_AGAIN.search(error_text)):
        return None
    today = datetime.now().astimezone()
    day = f"{stated[1]} {stated[2]}" if stated[1] else f"{today:%b %d %Y}"
    try:
        when = datetime.strptime(f"{day} {stated[3]}", "%b %d %Y %I:%M %p").astimezone()
    except ValueError:
        return None
    return (when + timedelta(minutes=1)).timestamp()
