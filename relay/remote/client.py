"""The router's side: presents a remote worker as a `Host`, and follows the runs on it."""

from __future__ import annotations

import inspect
import logging
import math
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any, NoReturn, cast

import anyio

from relay.host import (
    REMOTE_METHODS,
    Host,
    HostAwayError,
    HostError,
    LinkStatus,
    LostError,
    Presence,
    TooLargeError,
)
from relay.remote import wire
from relay.remote.transport import Sender, WrongSecretError
from relay.remote.wire import Refusal, RpcCall, RpcRequest, RpcResponse
from relay.repo import GitRepo
from relay.runs import Ended, Reply, RunEvent, RunSpec
from relay.workspace import Workspace

log = logging.getLogger(__name__)

RETRY = 0.25  # seconds
FIRST_WAIT = 1.0  # most calls are answered in the exchange that makes them
GREET_EVERY = 4  # timeouts between heartbeats


class TemporalLink:
    """A `Link` over Temporal. A worker that does not respond for `timeout` seconds is away."""

    def __init__(self, sender: Sender, timeout: float, key_variables: tuple[str, ...] = ()) -> None:
        self._sender, self.name, self.timeout = sender, sender.host, timeout
        self.key_variables = key_variables
        self.state: Presence = "unknown"
        self.status: LinkStatus = "unknown"
        self._router = ""  # set only by `watch`, so that `doctor` cancels no router's jobs
        self._heard_at, self._why = -math.inf, ""
        self._noticed = anyio.Event()
        self._abandoned: set[str] = set()

    def host(self, *, wait: bool) -> Host:
        return cast(Host, _Proxy(self, Host, wait))

    async def watch(self, tell: Callable[[Presence], Awaitable[None]]) -> NoReturn:
        self._router, reported = uuid.uuid4().hex, "unknown"
        while True:
            if reported == self.status:
                with suppress(HostAwayError):
                    await self._try(RpcRequest("", self._router))
            self._noticed = anyio.Event()
            if reported != self.status:
                reported = self.status
                await tell(self.state)
            if reported == "here":
                for job in list(self._abandoned):
                    await self.abandon(job)
                with anyio.move_on_after(GREET_EVERY * self.timeout):
                    await self._noticed.wait()

    async def start_durable_run(self, run: str, spec: RunSpec) -> WorkerRun:
        job = WorkerRun(self, run, wait=False, is_kept=True)
        await job.begin(RpcCall("run", {"spec": spec}))
        return job

    def rejoin(self, run: str, position: int) -> WorkerRun:
        return WorkerRun(self, run, wait=False, is_kept=True, position=position)

    async def release(self, run: str) -> None:
        await self.exchange(RpcRequest(run, "", is_kept=True, close=True), wait=False)

    async def abandon(self, job: str) -> None:
        """End a job now, or else when the worker is back."""
        self._abandoned.add(job)
        with anyio.CancelScope(shield=True), suppress(HostAwayError):
            await self.exchange(RpcRequest(job, "", close=True), wait=False)
            self._abandoned.discard(job)

    async def exchange(self, request: RpcRequest, *, wait: bool) -> RpcResponse:
        while wait or self.state != "away":
            with suppress(HostAwayError):
                return await self._try(request)
        if self.status == "wrong_secret":
            raise HostAwayError(f"The host {self.name} has another secret. {self._why}")
        raise HostAwayError(f"The host {self.name} does not answer: {self._why}")

    async def _try(self, request: RpcRequest) -> RpcResponse:
        request = replace(request, router=self._router, limit=request.wait + self.timeout)
        why = "timed out"
        if self.status == "wrong_secret":  # it answers at once, and only the user can fix it
            await anyio.sleep(self.timeout)
        with anyio.move_on_after(request.limit):
            while True:
                try:
                    response = await self._sender.send(request)
                except WrongSecretError as error:
                    self._set_status("wrong_secret", str(error))
                    raise
                except HostAwayError as error:
                    why = str(error)
                    await anyio.sleep(RETRY)
                else:
                    self._heard_at = anyio.current_time()
                    self._set_status("here")
                    return response
        if anyio.current_time() - self._heard_at >= self.timeout:  # else only this request is stuck
            self._set_status("away", why)
        raise HostAwayError(why)

    def _set_status(self, status: LinkStatus, why: str = "") -> None:
        self._why = why
        if self.status == status:
            return
        self.status = status
        if status == "wrong_secret":
            self.state = "away"
            log.error("host %s has another secret. %s", self.name, why)
        else:
            self.state = status
            log.info("host %s is %s", self.name, f"away: {why}" if why else status)
        self._noticed.set()


class _JobClient:
    """Exchanges lines of JSON with one job on the worker."""

    def __init__(
        self, link: TemporalLink, name: str, *, wait: bool, is_kept: bool = False, position: int = 0
    ) -> None:
        self._link, self._wait = link, wait
        self._blank = RpcRequest(name, "", is_kept)
        self.position = position
        self._unread = ""

    async def begin(self, rpc: RpcCall) -> None:
        rpc = replace(rpc, key_variables=self._link.key_variables)
        self._unread = await self._write(wire.OPENING, rpc, read_from=0, wait=FIRST_WAIT)

    async def read(self) -> Any:  # noqa: ANN401
        while "\n" not in self._unread:
            start = self.position + len(self._unread)
            self._unread += await self._exchange(read_from=start, wait=self._link.timeout)
        line, _, self._unread = self._unread.partition("\n")
        self.position += len(line) + 1
        if isinstance(value := wire.load(line), Refusal):
            raise (TooLargeError if value.is_too_large else HostError)(value.text)
        return value

    async def _write(self, line_id: str, value: object, **last_fields: Any) -> str:  # noqa: ANN401
        line = wire.dump(value)
        *starts, last = range(0, len(line), wire.PIECE)
        for at in starts:
            await self._exchange(line_id=line_id, at=at, text=line[at : at + wire.PIECE])
        return await self._exchange(line_id=line_id, at=last, text=line[last:], **last_fields)

    async def _exchange(self, **parts: Any) -> str:  # noqa: ANN401
        response = await self._link.exchange(replace(self._blank, **parts), wait=self._wait)
        if response.is_lost:
            name = self._link.name
            raise LostError(f"The worker on {name} was restarted, so the outcome is unknown.")
        return response.text


class WorkerRun(_JobClient):
    async def __aiter__(self) -> AsyncIterator[RunEvent]:
        event = None
        while not isinstance(event, Ended):
            yield (event := await self.read())

    async def send(self, reply: Reply) -> None:
        await self._write(uuid.uuid4().hex, reply)


class _Proxy:
    """Forwards each method of a protocol to the worker, so a new method needs no code here."""

    def __init__(self, link: TemporalLink, protocol: type, wait: bool) -> None:
        self._link, self._protocol, self._wait = link, protocol, wait

    @property
    def repo(self) -> _Proxy:
        return _Proxy(self._link, GitRepo, self._wait)

    @asynccontextmanager
    async def run(self, spec: RunSpec) -> AsyncIterator[WorkerRun]:
        run = WorkerRun(self._link, name := f"run-{uuid.uuid4()}", wait=self._wait)
        try:
            await run.begin(RpcCall("run", {"spec": spec}))
            yield run
        finally:
            await self._link.abandon(name)

    async def close_workspace(self, workspace: Workspace) -> None:
        """Close it, or skip it if the worker is away: cleanup must not wait, and loses nothing."""
        with suppress(HostAwayError):
            no_wait = _Proxy(self._link, Host, wait=False)
            await no_wait._call(RpcCall("close_workspace", {"workspace": workspace}))

    def __getattr__(self, method: str) -> Callable[..., Awaitable[object]]:
        signature = inspect.signature(getattr(self._protocol, method))

        async def call(*positional: object, **named: object) -> object:
            _, *arguments = signature.bind(self, *positional, **named).arguments.items()
            while REMOTE_METHODS[method].repeatable:
                with suppress(LostError):
                    return await self._call(RpcCall(method, dict(arguments)))
            return await self._call(RpcCall(method, dict(arguments)))

        return call

    async def _call(self, rpc: RpcCall) -> object:
        job = _JobClient(self._link, name := f"{rpc.method}-{uuid.uuid4()}", wait=self._wait)
        try:
            await job.begin(rpc)
            return await job.read()
        except (HostAwayError, anyio.get_cancelled_exc_class()):
            if not REMOTE_METHODS[rpc.method].repeatable:  # the others are short
                await self._link.abandon(name)
            raise
