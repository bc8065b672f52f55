"""The worker's side: runs each job in its own task, and keeps its output until it is read."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from relay import runs
from relay.host import REMOTE_METHODS, Host, HostError, Run, TooLargeError
from relay.masking import Mask
from relay.remote import wire
from relay.remote.policy import WorkerPolicy
from relay.remote.wire import Refusal, RpcCall, RpcRequest, RpcResponse

log = logging.getLogger(__name__)

KEEP_RUNS, KEEP_CALLS, KEEP_READ = 7 * 86400, 86400, 120  # seconds after the last activity
_REQUESTS = (runs.ApprovalWanted, runs.ToolCalled, runs.PendingToolCall, runs.TurnEnding)


@dataclass(eq=False)
class _RunningJob:
    router: str
    is_kept: bool
    expires: float
    partial_lines: defaultdict[str, str] = field(default_factory=lambda: defaultdict(str))
    taken: set[str] = field(default_factory=set)  # the ids of the lines that have arrived whole
    output: bytearray = field(default_factory=bytearray)
    changed: anyio.Event = field(default_factory=anyio.Event)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    gone: anyio.Event = field(default_factory=anyio.Event)
    run: Run | None = None
    open: dict[str, anyio.Event] = field(default_factory=dict)  # the request that awaits a reply

    @property
    def is_running(self) -> bool:
        return wire.OPENING in self.taken and not self.gone.is_set()

    def wake(self) -> None:
        changed, self.changed = self.changed, anyio.Event()
        changed.set()


class Jobs:
    """Runs a router's calls. Files in `marks` record the jobs that must never start again."""

    def __init__(self, host: Host, policy: WorkerPolicy, marks: Path, tasks: TaskGroup) -> None:
        self._host, self._policy, self._marks, self._tasks = host, policy, marks, tasks
        self._jobs: dict[str, _RunningJob] = {}
        self._routers: set[str] = {""}
        self._writers: dict[Path, _RunningJob] = {}  # by worktree
        marks.mkdir(parents=True, exist_ok=True, mode=0o700)
        for mark in marks.iterdir():
            if mark.stat().st_mtime < time.time() - KEEP_RUNS:
                mark.unlink()

    async def exchange(self, request: RpcRequest) -> RpcResponse:
        self._drop_stale_jobs(request.router)
        if not request.job:
            return RpcResponse(is_over=True)
        job, mark = self._jobs.get(request.job), self._marks / runs.digest(request.job)
        if job is None and request.line_id == wire.OPENING and not (request.at or mark.exists()):
            job = _RunningJob(request.router, request.is_kept, time.time() + KEEP_CALLS)
            self._jobs[request.job] = job
        if job and request.close:
            await _end(job)
        if job is None or request.close or not (request.line_id or job.taken):
            mark.touch()  # its first line may still arrive, and must not start it
            self._jobs.pop(request.job, None)
            return RpcResponse(is_lost=True, is_over=True)
        if line := _completed_line(job, request):
            await self._handle_line(job, line, mark if request.line_id == wire.OPENING else None)
        return RpcResponse() if request.read_from is None else await _read(job, request)

    def _drop_stale_jobs(self, router: str) -> None:
        """Forget expired jobs. When a router restarts, cancel its jobs except the kept runs."""
        is_new = router not in self._routers
        self._routers.add(router)
        for name, job in list(self._jobs.items()):
            if is_new and job.router and not job.is_kept:
                job.scope.cancel()
            if job.expires < time.time() and not job.is_running:
                del self._jobs[name]

    async def _handle_line(self, job: _RunningJob, line: str, mark: Path | None) -> None:
        if mark:
            self._tasks.start_soon(self._work, job, line, mark)
            return
        reply: runs.Reply = wire.load(line)
        if isinstance(reply, runs.Steer):
            with suppress(HostError):  # a refused message gets its own run, which reports why
                self._policy.check(reply.prompt.files)
                if job.run:
                    await job.run.send(reply)
        elif isinstance(reply, runs.OpenServices):
            if job.run:
                await job.run.send(reply)
        elif job.run and (replied := job.open.pop(reply.id, None)):  # else it is a repeat
            try:
                await job.run.send(reply)
            finally:
                replied.set()

    async def _work(self, job: _RunningJob, line: str, mark: Path) -> None:
        try:
            with job.scope:
                rpc = self._policy.admit(wire.load(line))
                if not REMOTE_METHODS[rpc.method].repeatable:
                    mark.touch()
                self._emit(job, await self._execute(job, rpc))
        except (HostError, OSError) as error:
            self._emit(job, Refusal(str(error), isinstance(error, TooLargeError)))
        except Exception as error:
            log.exception("a job broke down")
            self._emit(job, Refusal(repr(error)))
        finally:
            job.expires = time.time() + (KEEP_RUNS if job.is_kept else KEEP_CALLS)
            job.gone.set()
            job.wake()

    async def _execute(self, job: _RunningJob, rpc: RpcCall) -> object:
        if rpc.method == "run":
            return await self._follow(job, rpc.arguments["spec"])
        if rpc.method == "projects":
            return await self._host.projects() | self._policy.named
        owner = self._host if hasattr(Host, rpc.method) else self._host.repo
        return await getattr(owner, rpc.method)(**rpc.arguments)

    async def _follow(self, job: _RunningJob, spec: runs.RunSpec) -> runs.Ended:
        """Run the agent and emit its events. Return `Ended` only after its process has exited."""
        async with self._worktree(job, spec), self._host.run(spec) as job.run:
            async for event in job.run:
                if isinstance(event, runs.Ended):
                    job.run, ended = None, event
                    continue
                self._emit(job, event)
                if isinstance(event, _REQUESTS):  # waiting for a reply must not count as a stall
                    job.open[event.id] = replied = anyio.Event()
                    await replied.wait()
        return ended

    @asynccontextmanager
    async def _worktree(self, job: _RunningJob, spec: runs.RunSpec) -> AsyncIterator[None]:
        """Hold the worktree for this run, ending an earlier one that the router has given up."""
        path = Path(spec.cwd).resolve()
        if not (spec.read_only or spec.bare):
            while (earlier := self._writers.get(path)) and earlier.is_running:
                await _end(earlier)
            self._writers[path] = job
        try:
            yield
        finally:
            job.run = None
            if self._writers.get(path) is job:
                del self._writers[path]

    def _emit(self, job: _RunningJob, value: object) -> None:
        job.output += wire.dump(Mask(self._policy.secrets)(value)).encode()
        job.wake()


def _completed_line(job: _RunningJob, request: RpcRequest) -> str:
    """Store this piece. Return its line if that has just become complete, else an empty string."""
    if not request.line_id or request.line_id in job.taken:
        return ""
    if request.at == len(job.partial_lines[request.line_id]):
        job.partial_lines[request.line_id] += request.text
    if not job.partial_lines[request.line_id].endswith("\n"):
        return ""
    job.taken.add(request.line_id)
    return job.partial_lines.pop(request.line_id)


async def _read(job: _RunningJob, request: RpcRequest) -> RpcResponse:
    start = request.read_from or 0
    if start >= len(job.output) and not job.gone.is_set():
        with anyio.move_on_after(request.wait):
            await job.changed.wait()
    text = job.output[start : start + wire.PIECE].decode()
    is_over = job.gone.is_set() and start + len(text) >= len(job.output)
    if is_over and not job.is_kept:
        job.expires = time.time() + KEEP_READ
    return RpcResponse(text, is_lost=is_over and not text, is_over=is_over)


async def _end(job: _RunningJob) -> None:
    job.scope.cancel()
    if job.is_running:
        await job.gone.wait()
