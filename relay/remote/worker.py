"""The worker's end: it does each job in a task of its own, and keeps its output until read."""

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

KEEP_RUNS, KEEP_CALLS, KEEP_READ = 7 * 86400, 86400, 120  # seconds after the last sign of life
_REQUESTS = (runs.ApprovalWanted, runs.ToolCalled, runs.PendingToolCall, runs.TurnEnding)


@dataclass(eq=False)
class _Job:
    router: str
    is_kept: bool
    expires: float
    letters: defaultdict[str, str] = field(default_factory=lambda: defaultdict(str))
    taken: set[str] = field(default_factory=set)  # letters that were whole
    output: bytearray = field(default_factory=bytearray)
    news: anyio.Event = field(default_factory=anyio.Event)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    gone: anyio.Event = field(default_factory=anyio.Event)
    run: Run | None = None
    open: dict[str, anyio.Event] = field(default_factory=dict)  # the request that awaits a reply

    @property
    def is_at_work(self) -> bool:
        return wire.OPENING in self.taken and not self.gone.is_set()

    def wake(self) -> None:
        news, self.news = self.news, anyio.Event()
        news.set()


class Jobs:
    """`marks` remembers, past a restart, the jobs that must not be begun again."""

    def __init__(self, host: Host, grounds: WorkerPolicy, marks: Path, tasks: TaskGroup) -> None:
        self._host, self._grounds, self._marks, self._tasks = host, grounds, marks, tasks
        self._jobs: dict[str, _Job] = {}
        self._routers: set[str] = {""}
        self._writers: dict[Path, _Job] = {}  # by worktree
        marks.mkdir(parents=True, exist_ok=True, mode=0o700)
        for mark in marks.iterdir():
            if mark.stat().st_mtime < time.time() - KEEP_RUNS:
                mark.unlink()

    async def exchange(self, parcel: RpcRequest) -> RpcResponse:
        self._tidy(parcel.router)
        if not parcel.job:
            return RpcResponse(is_over=True)
        job, mark = self._jobs.get(parcel.job), self._marks / runs.digest(parcel.job)
        if job is None and parcel.letter == wire.OPENING and not (parcel.at or mark.exists()):
            job = _Job(parcel.router, parcel.is_kept, time.time() + KEEP_CALLS)
            self._jobs[parcel.job] = job
        if job and parcel.close:
            await _end(job)
        if job is None or parcel.close or not (parcel.letter or job.taken):
            mark.touch()  # its opening may yet arrive
            self._jobs.pop(parcel.job, None)
            return RpcResponse(is_lost=True, is_over=True)
        if line := _whole(job, parcel):
            await self._take(job, line, mark if parcel.letter == wire.OPENING else None)
        return RpcResponse() if parcel.read_from is None else await _read(job, parcel)

    def _tidy(self, router: str) -> None:
        """A router that has started again wants nothing from before but its kept runs."""
        is_new = router not in self._routers
        self._routers.add(router)
        for name, job in list(self._jobs.items()):
            if is_new and job.router and not job.is_kept:
                job.scope.cancel()
            if job.expires < time.time() and not job.is_at_work:
                del self._jobs[name]

    async def _take(self, job: _Job, line: str, mark: Path | None) -> None:
        if mark:
            self._tasks.start_soon(self._work, job, line, mark)
            return
        reply: runs.Reply = wire.load(line)
        if isinstance(reply, runs.Steer):
            with suppress(HostError):  # it then has a run of its own, which gives the reason
                self._grounds.check(reply.prompt.files)
                if job.run:
                    await job.run.send(reply)
        elif job.run and (replied := job.open.pop(reply.id, None)):  # else it is a repeat
            try:
                await job.run.send(reply)
            finally:
                replied.set()

    async def _work(self, job: _Job, line: str, mark: Path) -> None:
        try:
            with job.scope:
                order = self._grounds.admit(wire.load(line))
                if not REMOTE_METHODS[order.method].repeatable:
                    mark.touch()
                self._say(job, await self._do(job, order))
        except (HostError, OSError) as error:
            self._say(job, Refusal(str(error), isinstance(error, TooLargeError)))
        except Exception as error:
            log.exception("a job broke down")
            self._say(job, Refusal(repr(error)))
        finally:
            job.expires = time.time() + (KEEP_RUNS if job.is_kept else KEEP_CALLS)
            job.gone.set()
            job.wake()

    async def _do(self, job: _Job, order: RpcCall) -> object:
        if order.method == "run":
            return await self._follow(job, order.arguments["spec"])
        if order.method == "projects":
            return await self._host.projects() | self._grounds.named
        owner = self._host if hasattr(Host, order.method) else self._host.history
        return await getattr(owner, order.method)(**order.arguments)

    async def _follow(self, job: _Job, spec: runs.RunSpec) -> runs.Ended:
        """Its end is told only when its process has gone."""
        async with self._worktree(job, spec), self._host.run(spec) as job.run:
            async for event in job.run:
                if isinstance(event, runs.Ended):
                    job.run, ended = None, event
                    continue
                self._say(job, event)
                if isinstance(event, _REQUESTS):  # while nobody reads, a run does not stall
                    job.open[event.id] = replied = anyio.Event()
                    await replied.wait()
        return ended

    @asynccontextmanager
    async def _worktree(self, job: _Job, spec: runs.RunSpec) -> AsyncIterator[None]:
        """A router starts one run at a time in a worktree, so it has given up an earlier one."""
        path = Path(spec.cwd).resolve()
        if not (spec.read_only or spec.bare):
            while (earlier := self._writers.get(path)) and earlier.is_at_work:
                await _end(earlier)
            self._writers[path] = job
        try:
            yield
        finally:
            job.run = None
            if self._writers.get(path) is job:
                del self._writers[path]

    def _say(self, job: _Job, value: object) -> None:
        job.output += wire.dump(Mask(self._grounds.secrets)(value)).encode()
        job.wake()


def _whole(job: _Job, parcel: RpcRequest) -> str:
    """The line that this piece completes, the first time that it does."""
    if not parcel.letter or parcel.letter in job.taken:
        return ""
    if parcel.at == len(job.letters[parcel.letter]):
        job.letters[parcel.letter] += parcel.text
    if not job.letters[parcel.letter].endswith("\n"):
        return ""
    job.taken.add(parcel.letter)
    return job.letters.pop(parcel.letter)


async def _read(job: _Job, parcel: RpcRequest) -> RpcResponse:
    start = parcel.read_from or 0
    if start >= len(job.output) and not job.gone.is_set():
        with anyio.move_on_after(parcel.wait):
            await job.news.wait()
    text = job.output[start : start + wire.PIECE].decode()
    is_over = job.gone.is_set() and start + len(text) >= len(job.output)
    if is_over and not job.is_kept:
        job.expires = time.time() + KEEP_READ
    return RpcResponse(text, is_lost=is_over and not text, is_over=is_over)


async def _end(job: _Job) -> None:
    job.scope.cancel()
    if job.is_at_work:
        await job.gone.wait()
