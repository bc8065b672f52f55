"""Carries requests to a worker, and its responses back, through Temporal.

Jobs run outside activities, so a Temporal timeout or outage cannot end or restart one.
"""

from __future__ import annotations

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import NoReturn

import anyio
from temporalio import activity, workflow
from temporalio.client import Client, WithStartWorkflowOperation, WorkflowUpdateFailedError
from temporalio.common import RetryPolicy, WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError, TemporalError
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from relay.host import HostAwayError
from relay.remote.codec import EncryptionCodec
from relay.remote.replay import ReplayGuard
from relay.remote.wire import RpcRequest, RpcResponse

log = logging.getLogger(__name__)

IDLE = 600  # seconds after which a workflow that nobody uses ends
PAUSE = 2
MISMATCH_FIX = "Set the same `temporal.secret`, and install the same release, on bot and worker."


class WrongSecretError(HostAwayError):
    """Something answers under the host's name, but cannot read our messages."""


@dataclass(frozen=True)
class Server:
    address: str
    secret: str = field(repr=False)
    namespace: str = "default"
    tls: bool = False
    api_key: str = field(default="", repr=False)

    def codec(self, host: str) -> EncryptionCodec:
        return EncryptionCodec(self.secret, self.namespace, host)

    async def connect(self, host: str, *, lazy: bool) -> Client:
        return await Client.connect(
            self.address,
            data_converter=self.codec(host).converter,
            identity="hermes-router",  # by default the server stores this machine's name
            namespace=self.namespace,
            tls=self.tls,
            api_key=self.api_key or None,
            lazy=lazy,
            runtime=_RUNTIME,
        )


# By default the SDK prints every failed poll, in colour, bypassing our log and its masking.
_RUNTIME = Runtime(
    telemetry=TelemetryConfig(logging=LoggingConfig("ERROR", LogForwardingConfig(log)))
)


# A history from before the secret was changed cannot be replayed. Its workflow fails, once.
@workflow.defn(name="hermes-job", failure_exception_types=[Exception])
class Job:
    """One job's workflow. It holds no state, so it may end: the next request starts it again."""

    def __init__(self) -> None:
        self._carried = 0
        self._may_end = False

    @workflow.run
    async def run(self) -> None:
        before = -1
        while before < self._carried and not self._has_ended():
            before = self._carried
            with suppress(TimeoutError):
                await workflow.wait_condition(self._has_ended, timeout=IDLE)

    def _has_ended(self) -> bool:
        return self._may_end and workflow.all_handlers_finished()

    @workflow.update
    async def carry(self, request: RpcRequest | None) -> RpcResponse | None:
        if request is None:  # wrong secret: the sender finds out by failing to decrypt the response
            if not workflow.unsafe.is_replaying():
                log.warning("A message failed authentication, and is ignored. %s", MISMATCH_FIX)
            self._may_end = True
            return RpcResponse()
        self._carried += 1
        self._may_end = not request.is_kept or workflow.info().is_continue_as_new_suggested()
        response: RpcResponse | None = await workflow.execute_activity(
            "exchange",
            request,
            result_type=RpcResponse | None,  # type: ignore[arg-type]
            schedule_to_close_timeout=timedelta(seconds=request.limit),
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
        self._may_end |= response is None or response.is_over
        return response


class Sender:
    """Sends requests to one host, and checks that each response matches its request."""

    def __init__(self, client: Client, codec: EncryptionCodec, host: str) -> None:
        self._client, self._codec, self.host = client, codec, host
        self._ticket = ""

    @classmethod
    async def open(cls, server: Server, host: str) -> Sender:
        """Create a sender. It connects on first use."""
        return cls(await server.connect(host, lazy=True), server.codec(host), host)

    async def send(self, request: RpcRequest) -> RpcResponse:
        for _ in range(2):  # the first may only fetch a ticket
            request = replace(request, ticket=self._ticket, nonce=secrets.token_hex(16))
            if (response := await self._carry(request)) is None:
                raise WrongSecretError(MISMATCH_FIX)
            if response.answers != request.nonce:
                raise HostAwayError("the answer was to another message")
            self._ticket = response.next_ticket
            if not response.is_stale:
                return response
        raise HostAwayError("its ticket was refused: do two workers have this name?")

    async def _carry(self, request: RpcRequest) -> RpcResponse | None:
        limit = timedelta(seconds=request.limit)
        start: WithStartWorkflowOperation[Job, None] = WithStartWorkflowOperation(
            Job.run,
            id=self._codec.opaque_id(request.job),
            task_queue=_queue(self.host),
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            # Otherwise an abandoned call would run whenever its worker came back.
            execution_timeout=None if request.is_kept else 2 * limit,
        )
        try:
            return await self._client.execute_update_with_start_workflow(
                Job.carry, request, start_workflow_operation=start, rpc_timeout=limit
            )
        except (TemporalError, RuntimeError) as error:  # the latter is a failure to connect
            if isinstance(error.__cause__, asyncio.CancelledError):  # the SDK makes an error of it
                raise error.__cause__ from None
            if _is_from_worker_without_codec(error):
                return None
            raise HostAwayError(str(error)) from error
        finally:
            if start._workflow_handle.done():  # or asyncio logs the same error as never retrieved
                start._workflow_handle.exception()


def _is_from_worker_without_codec(error: Exception) -> bool:
    cause = error.cause if isinstance(error, WorkflowUpdateFailedError) else None
    return isinstance(cause, ApplicationError) and cause.message == "Failed decoding arguments"


async def serve(
    server: Server, host: str, exchange: Callable[[RpcRequest], Awaitable[RpcResponse]]
) -> NoReturn:
    """Serve this host's requests for ever, reconnecting when the server fails."""
    guard = ReplayGuard()

    # The checks are here, since whoever has the server can start an activity with no workflow.
    @activity.defn(name="exchange")
    async def deliver(request: RpcRequest | None) -> RpcResponse:
        if request is None:
            return RpcResponse()
        is_fresh = guard.accept(request.ticket, request.nonce)
        response = await exchange(request) if is_fresh else RpcResponse(is_stale=True)
        return replace(response, answers=request.nonce, next_ticket=guard.ticket())

    last_error = ""
    while True:
        try:
            worker = Worker(
                await server.connect(host, lazy=False),
                task_queue=_queue(host),
                workflows=[Job],
                activities=[deliver],
                workflow_runner=UnsandboxedWorkflowRunner(),
                # For this long, a restarted worker's requests are still offered to the dead one.
                sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
            )
            await _poll(worker)
        except (TemporalError, RuntimeError) as error:
            if last_error != str(error):
                last_error = str(error)
                log.warning("Temporal at %s is tried until it answers: %s", server.address, error)
        await anyio.sleep(PAUSE)


async def _poll(worker: Worker) -> None:
    # A plain asyncio task: anyio would cancel each step of the worker's shutdown too.
    polling = asyncio.create_task(worker.run())
    try:
        await asyncio.shield(polling)
    finally:
        if not polling.done():
            with anyio.move_on_after(PAUSE, shield=True):
                await worker.shutdown()


def _queue(host: str) -> str:
    return f"hermes-{host}"
