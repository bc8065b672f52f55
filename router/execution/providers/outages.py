"""Records providers' failures and recoveries, and tells the users whose work they affect."""

from __future__ import annotations

import random
from dataclasses import replace

from relay.runs import OutageKind, ProviderDown
from router.execution.providers import breaker, selection
from router.model.clock import HOUR
from router.model.events import OutageSeen, ProviderRecovered, RequestDelayed
from router.model.notices import FailedOver, Held, LongOutage, Parked
from router.model.records import Breaker, Lane, Task, TaskState
from router.model.settings import Settings
from router.store.database import Transaction


async def park_or_hold(tx: Transaction, task: Task, unavailable: selection.Unavailable) -> None:
    """Park a task until its provider's next retry, or hold it if only the user can fix that."""
    state, fault = unavailable.breaker, unavailable.fault
    is_new = state.failures > 0 and (state.id, fault.kind) not in task.reported_outages
    reported = (*task.reported_outages, (state.id, fault.kind)) if is_new else task.reported_outages
    if is_new or not await tx.events.about(task, RequestDelayed):
        await tx.events.add(RequestDelayed(fault.message, fault.kind, state.id), task)
    if fault.kind is OutageKind.ACCOUNT:
        await tx.tasks.move(task, TaskState.HELD, reported_outages=reported)
        await end_wait(tx, task)
        user = await user_to_ping(tx, task.user, state)
        await tx.outbox.add(task.place, Held.of(fault, task.lane, state.id), user)
        return
    await tx.tasks.move(task, TaskState.PARKED, reported_outages=reported, wake_at=state.retry_at)
    if state.failures:
        await tx.outbox.revise_each(_edit_key(task), retry_at=state.retry_at)
    if is_new:
        user = await user_to_ping(tx, task.user, state)
        cause = (fault.kind, state.id, fault.message, fault.found_by)
        notice = Parked(*cause, state.retry_at, task.lane, is_brief=user is None)
        await tx.outbox.add(task.place, notice, user, _edit_key(task))
    else:
        await ask_if_long(tx, state, task.lane, task.place, task.user)


async def end_wait(tx: Transaction, task: Task) -> None:
    """Take the next try and the Retry button off the messages that said the task was parked."""
    await tx.outbox.revise_each(_edit_key(task), retry_at=0)


async def user_to_ping(tx: Transaction, user: int, state: Breaker) -> int | None:
    """The user, unless they have been pinged for this outage."""
    assert state.fault
    mark = f"outage_pinged:{state.id}:{state.fault.kind}:{user}"
    # Where only the user can fix it, each try that fails again is news.
    outage = state.retry_at if state.needs_user else state.began or state.retry_at
    if await tx.marks.get(mark) == outage:
        return None
    await tx.marks.set(mark, outage)
    return user


def _edit_key(task: Task) -> str:
    return f"parked:{task.id}"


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
        await _requeue(tx, name, TaskState.PARKED)  # to be parked again, until the new time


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
        await _requeue(tx, name, TaskState.PARKED, TaskState.HELD)


async def _requeue(tx: Transaction, provider: str, *states: TaskState) -> None:
    """Requeue the tasks in these states that wait for this provider."""
    for state in states:
        for task in await tx.tasks.in_state(state):
            if provider in dict(task.reported_outages):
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
