"""Runs this machine's jobs, and ends each together with every process that it started."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio.abc import Process

from relay.job_data import JobStatus
from relay.jobs import logs, ports
from relay.processes.spawn import Processes
from relay.sandbox.commands import Limits
from relay.workspace import Workspace

# A job that the router has not asked about for this long is ended. That matters on a worker,
# which outlives a router that has been killed.
LEASE = 300  # seconds
POLL = 0.25  # seconds between looks at a starting server's ports

_ENV = {"HOST": "127.0.0.1", "BROWSER": "none", "NO_COLOR": "1", "PYTHONUNBUFFERED": "1"}


@dataclass(eq=False)
class _SupervisedJob:
    workdir: str
    port: int
    is_confined: bool
    pid: int = 0
    code: int | None = None
    lease: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    ended: anyio.Event = field(default_factory=anyio.Event)

    def renew(self) -> None:
        self.lease.deadline = anyio.current_time() + LEASE


class Supervisor:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._jobs: dict[Path, _SupervisedJob] = {}  # by log; until the router has stopped each
        # Plain tasks: a task group would wrap the caller's errors in an ExceptionGroup.
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(
        self, workspace: Workspace, number: int, command: str, limits: Limits | None
    ) -> int:
        """Start a job unless this number is known, and return its port."""
        log = logs.path_of(workspace, number)
        if known := self._jobs.get(log):
            return known.port
        logs.create(log, {log, *self._jobs})
        port = ports.free_port({job.port for job in self._jobs.values()})
        self._jobs[log] = job = _SupervisedJob(workspace.workdir, port, limits is not None)
        stack = AsyncExitStack()
        try:
            process, pipe = await stack.enter_async_context(self._spawn(job, command, limits))
        except BaseException:
            del self._jobs[log]
            job.ended.set()
            raise
        job.pid = process.pid
        task = asyncio.create_task(_follow(job, process, pipe, log, stack))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return port

    async def status(
        self, workspace: Workspace, number: int, seconds: float, until_listening: bool
    ) -> JobStatus:
        if (job := self._jobs.get(logs.path_of(workspace, number))) is None:
            return JobStatus(is_running=False)
        job.renew()
        with anyio.move_on_after(seconds):
            while not (job.ended.is_set() or (until_listening and await _addresses(job))):
                with anyio.move_on_after(POLL if until_listening else None):
                    await job.ended.wait()
        found = sorted(await _addresses(job), key=lambda port: (port != job.port, port))
        if job.ended.is_set():
            return JobStatus(is_running=False, code=job.code)
        return JobStatus(is_running=True, ports=tuple(found))

    async def addresses(self, workdir: str) -> dict[int, str]:
        """The address of each port that the jobs in this directory listen on."""
        found: dict[int, str] = {}
        for job in [job for job in self._jobs.values() if job.workdir == workdir]:
            found |= await _addresses(job)
        return found

    async def stop(self, workspace: Workspace, number: int) -> None:
        await self._stop([logs.path_of(workspace, number)])

    async def stop_all(self, workdir: str | None = None) -> None:
        """Stop the jobs in one directory, or else every job."""
        await self._stop([log for log, job in self._jobs.items() if workdir in (None, job.workdir)])

    async def _stop(self, keys: list[Path]) -> None:
        jobs = {key: self._jobs[key] for key in keys if key in self._jobs}
        for job in jobs.values():
            job.lease.cancel()
        for key, job in jobs.items():
            await job.ended.wait()
            self._jobs.pop(key, None)

    @asynccontextmanager
    async def _spawn(
        self, job: _SupervisedJob, command: str, limits: Limits | None
    ) -> AsyncIterator[tuple[Process, int]]:
        """The job's process, and the pipe that it writes to. Its stdin stays open for Vite."""
        argv, env = self._processes.shell_launch(command, job.workdir, limits)
        env |= {**_ENV, "PORT": str(job.port)}
        pipe, writing_end = os.pipe()
        with os.fdopen(pipe, "rb"), os.fdopen(writing_end, "wb") as output:
            async with self._processes.spawn(
                argv, job.workdir, env, output, output, leaves_nothing=True
            ) as process:
                output.close()
                yield process, pipe


async def _follow(
    job: _SupervisedJob, process: Process, pipe: int, log: Path, stack: AsyncExitStack
) -> None:
    """Log the job's output until it exits or its lease ends. Closing `stack` ends its processes."""
    job.renew()
    try:
        with os.fdopen(os.dup(pipe), "rb") as output:  # still open when `stack` has closed
            async with anyio.create_task_group() as copying:
                copying.start_soon(logs.copy, output.fileno(), log)
                async with stack:
                    with job.lease:
                        job.code = await process.wait()
                copying.cancel_scope.deadline = anyio.current_time() + 1
        if job.code and job.is_confined:
            logs.explain_limits(log)
    finally:
        job.ended.set()


async def _addresses(job: _SupervisedJob) -> dict[int, str]:
    if job.ended.is_set() or not job.pid:
        return {}
    return await anyio.to_thread.run_sync(ports.listening, job.pid)
