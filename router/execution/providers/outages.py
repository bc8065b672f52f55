"""Records providers' failures and recoveries, and tells the users whose work they affect."""

from __future__ import annotations

import random
from dataclasses import replace

from relay.runs import OutageKind, ProviderDown
from router.execution.providers import breaker, selection
from router.model.clock import HOUR
from router.model.events import OutageSeen, ProviderRecovered
from router.model.notices import FailedOver, Held, LongOutage, Notice, Parked
from router.model.records import Breaker, Lane, Task, TaskState
from router.model.settings import Settings
from router.store.database import Transaction


async def park_or_hold(tx: Transaction, task: Task, unavailable: selection.Unavailable) -> None:
    """Park a task until its provider's next retry, or hold it if only the user can fix that."""
    state, fault = unavailable.breaker, unavailable.fault
    is_new = state.failures > 0 and (state.id, fault.kind) not in task.reported_outages
    reported = (*task.reported_outages, (state.id, fault.kind)) if is_new else task.reported_outages
    notice: Notice
    if fault.kind is OutageKind.ACCOUNT:
        await tx.tasks.move(task, TaskState.HELD, reported_outages=reported)
        notice = Held.of(fault, task.lane, state.id)
    else:
        await tx.tasks.move(
            task, TaskState.PARKED, reported_outages=reported, wake_at=state.retry_at
        )
        notice = Parked(
            fault.kind, state.id, fault.message, fault.found_by, state.retry_at, task.lane
        )
    if is_new or isinstance(notice, Held):
        await tx.outbox.add(task.place, notice, task.user)
    else:
        await ask_if_long(tx, state, task.lane, task.place, task.user)


async def ask_if_long(
    tx: Transaction, state: Breaker, lane: int, place: int, user: int | None
) -> None:
    """After an hour of an unexplained outage, ask the user once to check the URL and account."""
    fault, began = state.fault, state.began
    if fault and began and not (fault.is_explained or state.has_asked) and tx.now - began >= HOUR:
        await tx.breakers.update(state, has_asked=True)
        await tx.outbox.add(place, LongOutage(state.id, fault.message, tx.now - began, lane), user)


async def record_failure(
    settings: Settings, tx: Transaction, name: str, fault: ProviderDown
) -> None:
    """Open the provider's breaker, or lengthen its backoff."""
    before = await tx.breakers.of(name)
    after = breaker.after_failure(before, fault, tx.now, settings.backoff, random.random())
    if after != before:
        await tx.breakers.put(after)
        again = before.fault is not None and before.fault.kind is fault.kind
        await tx.events.add(OutageSeen(fault.message, name, fault.kind, again))


async def record_success(tx: Transaction, name: str, *, made_progress: bool = True) -> None:
    """Close the provider's breaker, and requeue the tasks that waited for it.

    The backoff is reset only if the run `made_progress`. Otherwise a provider that always fails
    after its first word would be retried in a tight loop.
    """
    before = await tx.breakers.of(name)
    if before.retry_at > tx.now:  # this run was under way before the outage began
        return
    kept = Breaker(name) if made_progress else before
    await tx.breakers.put(replace(kept, fault=None, good_at=tx.now))
    if before.fault:
        await tx.events.add(ProviderRecovered(name))
        for state in (TaskState.PARKED, TaskState.HELD):
            for task in await tx.tasks.in_state(state):
                if name in dict(task.reported_outages):
                    await tx.tasks.move(task, TaskState.QUEUED)


async def announce(settings: Settings, tx: Transaction, lane: Lane, task: Task) -> None:
    """Tell the user when a task runs on a different provider from the lane's previous one."""
    previous = lane.last_provider or selection.candidate_providers(settings, lane)[0]
    if previous != task.provider:
        fault = (await tx.breakers.of(previous)).fault
        message = fault.message if fault else ""
        notice = FailedOver("away" if fault else "back", previous, task.provider, message)
        await tx.outbox.add(task.place, notice)
    if lane.last_provider != task.provider:
        await tx.lanes.update(lane, last_provider=task.provider)
