"""All that Temporal is asked to do: carry a parcel to a worker, and its receipt back.

No work is an activity. So no timeout or outage of Temporal's can end any, or start it again.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NoReturn

import anyio
from temporalio import activity, workflow
from temporalio.client import Client, WithStartWorkflowOperation
from temporalio.common import RetryPolicy, WorkflowIDConflictPolicy
from temporalio.exceptions import TemporalError
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from relay.host import HostAwayError
from relay.temporal.wire import Parcel, Receipt

log = logging.getLogger(__name__)

IDLE = 600  # seconds after which a workflow that nobody uses ends
PAUSE = 2


@dataclass(frozen=True)
class Server:
    address: str
    namespace: str = "default"
    tls: bool = False
    api_key: str = field(default="", repr=False)

    async def connect(self, *, lazy: bool) -> Client:
        return await Client.connect(
            self.address,
            namespace=self.namespace,
            tls=self.tls,
            api_key=self.api_key or None,
            lazy=lazy,
            runtime=_RUNTIME,
        )


# By default the SDK prints every failed poll, in colour, past our log and its masking.
_RUNTIME = Runtime(
    telemetry=TelemetryConfig(logging=LoggingConfig("ERROR", LogForwardingConfig(log)))
)


@workflow.defn(name="hermes-job")
class Job:
    """Its id is the job's. It holds no state, so it may end: the next parcel starts it again."""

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
    async def carry(self, parcel: Parcel) -> Receipt:
        self._carried += 1
        self._may_end = not parcel.is_kept or workflow.info().is_continue_as_new_suggested()
        receipt: Receipt = await workflow.execute_activity(
            "exchange",
            parcel,
            result_type=Receipt,
            schedule_to_close_timeout=timedelta(seconds=parcel.limit),
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
        self._may_end |= receipt.is_over
        return receipt


async def carry(client: Client, host: str, parcel: Parcel) -> Receipt:
    limit = timedelta(seconds=parcel.limit)
    start: WithStartWorkflowOperation[Job, None] = WithStartWorkflowOperation(
        Job.run,
        id=parcel.job or f"greeting-{host}",
        task_queue=_queue(host),
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        # Or a call that was given up would be made whenever its worker came back.
        execution_timeout=None if parcel.is_kept else 2 * limit,
    )
    try:
        return await client.execute_update_with_start_workflow(
            Job.carry, parcel, start_workflow_operation=start, rpc_timeout=limit
        )
    except (TemporalError, RuntimeError) as error:  # the latter is a failure to connect
        if isinstance(error.__cause__, asyncio.CancelledError):  # the SDK makes an error of it
            raise error.__cause__ from None
        raise HostAwayError(str(error)) from error
    finally:
        if start._workflow_handle.done():  # or asyncio logs the same error as never retrieved
            start._workflow_handle.exception()


async def serve(
    server: Server, host: str, exchange: Callable[[Parcel], Awaitable[Receipt]]
) -> NoReturn:
    """Take this host's parcels for ever, whatever becomes of the server."""

    @activity.defn(name="exchange")
    async def deliver(parcel: Parcel) -> Receipt:
        return await exchange(parcel)

    told = ""
    while True:
        try:
            worker = Worker(
                await server.connect(lazy=False),
                task_queue=_queue(host),
                workflows=[Job],
                activities=[deliver],
                workflow_runner=UnsandboxedWorkflowRunner(),
                # For this long, a restarted worker's parcels are still offered to the dead one.
                sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
            )
            await _poll(worker)
        except (TemporalError, RuntimeError) as error:
            if told != (told := str(error)):
                log.warning("Temporal at %s is tried until it answers: %s", server.address, error)
        await anyio.sleep(PAUSE)


async def _poll(worker: Worker) -> None:
    # A task of asyncio's own: anyio would cancel each step of the worker's shutdown too.
    polling = asyncio.create_task(worker.run())
    try:
        await asyncio.shield(polling)
    finally:
        if not polling.done():
            with anyio.move_on_after(PAUSE, shield=True):
                await worker.shutdown()


def _queue(host: str) -> str:
    return f"hermes-{host}"
