"""Which provider a task may use, what happens while none can be, and the probes before a run."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import replace

from relay.runs import CannotRun, OutageKind, Provider, ProviderDown
from router.execution import breaker
from router.model.clock import HOUR
from router.model.events import OutageSeen, ProviderRecovered
from router.model.messages import Press
from router.model.notices import FailedOver, Held, LongOutage, Notice, Parked, SimpleReply
from router.model.records import Breaker, Lane, Task, TaskState
from router.model.settings import Settings
from router.runtime.command import MessageContext
from router.runtime.context import AppContext
from router.store.database import Transaction


def permitted(settings: Settings, lane: Lane) -> tuple[str, ...]:
    """The providers that the user may switch this lane to."""
    return settings.project(lane.project).providers or tuple(settings.every_provider)


def candidate_providers(settings: Settings, lane: Lane) -> list[str]:
    """In order of preference. A project's code goes to no other."""
    chosen = [lane.provider] if lane.provider in permitted(settings, lane) else []
    if named := settings.project(lane.project).providers:
        return list(dict.fromkeys([*chosen, *named]))
    return chosen or list(settings.every_provider)[:1]


def provider_route(settings: Settings, lane: Lane, name: str) -> Provider:
    """A model that the user chose belongs to the provider that they chose it on."""
    provider = settings.every_provider[name].route
    is_preferred = name == candidate_providers(settings, lane)[0]
    return replace(provider, model=lane.model) if lane.model and is_preferred else provider


async def choose(settings: Settings, tx: Transaction, lane: Lane, task: Task) -> Breaker | None:
    """The first provider that may be tried now. With none, the task is set aside."""
    out = []
    for name in candidate_providers(settings, lane):
        state = await tx.breakers.of(name)
        if state.retry_at <= tx.now:
            return state
        out.append(state)
        if not state.failures:  # a blip is waited out: it is no reason to move the work
            break
    await _set_aside(tx, task, out)
    return None


async def _set_aside(tx: Transaction, task: Task, out: list[Breaker]) -> None:
    state = min(out, key=lambda state: (state.needs_user, state.retry_at))
    fault = state.fault
    assert fault
    is_news = state.failures > 0 and (state.id, fault.kind) not in task.told
    told = (*task.told, (state.id, fault.kind)) if is_news else task.told
    notice: Notice
    if fault.kind is OutageKind.ACCOUNT:
        await tx.tasks.move(task, TaskState.HELD, told=told)
        notice = Held.of(fault, task.lane, state.id)
    else:
        await tx.tasks.move(task, TaskState.PARKED, told=told, wake_at=state.retry_at)
        notice = Parked(
            fault.kind, state.id, fault.message, fault.found_by, state.retry_at, task.lane
        )
    if is_news or isinstance(notice, Held):
        await tx.outbox.add(task.place, notice, task.user)
    else:
        await ask_if_long(tx, state, task.lane, task.place, task.user)


async def ask_if_long(
    tx: Transaction, state: Breaker, lane: int, place: int, user: int | None
) -> None:
    """An outage that nothing explains may be a wrong URL, or an account that needs the user."""
    fault, began = state.fault, state.began
    if fault and began and not (fault.is_explained or state.has_asked) and tx.now - began >= HOUR:
        await tx.breakers.update(state, has_asked=True)
        await tx.outbox.add(place, LongOutage(state.id, fault.message, tx.now - began, lane), user)


async def record_failure(
    settings: Settings, tx: Transaction, name: str, fault: ProviderDown
) -> None:
    before = await tx.breakers.of(name)
    after = breaker.tripped(before, fault, tx.now, settings.backoff, random.random())
    if after != before:
        await tx.breakers.put(after)
        again = before.fault is not None and before.fault.kind is fault.kind
        await tx.events.add(OutageSeen(fault.message, name, fault.kind, again))


async def record_success(tx: Transaction, name: str, *, got_somewhere: bool = True) -> None:
    """The model has answered a real run, so all the work that waited for it may follow.

    A first word alone keeps the backoff, or a provider that always breaks off would be spun on.
    """
    before = await tx.breakers.of(name)
    if before.retry_at > tx.now:  # this run was under way before the outage began
        return
    counts = Breaker(name) if got_somewhere else before
    await tx.breakers.put(replace(counts, fault=None, good_at=tx.now))
    if before.fault:
        await tx.events.add(ProviderRecovered(name))
        for state in (TaskState.PARKED, TaskState.HELD):
            for task in await tx.tasks.in_state(state):
                if name in dict(task.told):
                    await tx.tasks.move(task, TaskState.QUEUED)


async def announce(settings: Settings, tx: Transaction, lane: Lane, task: Task) -> None:
    """Say so when work goes on after an outage, or goes to another provider than before."""
    previous = lane.last_provider or candidate_providers(settings, lane)[0]
    if previous != task.provider:
        fault = (await tx.breakers.of(previous)).fault
        words = fault.message if fault else ""
        notice = FailedOver("away" if fault else "back", previous, task.provider, words)
        await tx.outbox.add(task.place, notice)
    if lane.last_provider != task.provider:
        await tx.lanes.update(lane, last_provider=task.provider)


async def retry(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        await tx.outbox.add(ctx.message.place, await _retry(ctx.app, tx, ctx.lane))


async def on_retry(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        lane = await tx.lanes.find(press.action.ref)
        return await _retry(app, tx, lane) if lane else SimpleReply("too_late")


async def probe_again(tx: Transaction, name: str) -> None:
    """The next run on this provider probes it first."""
    await tx.breakers.put(replace(await tx.breakers.of(name), good_at=None))


async def try_now(tx: Transaction, name: str) -> None:
    if (state := await tx.breakers.of(name)).retry_at > tx.now:
        await tx.breakers.update(state, retry_at=tx.now)


async def _retry(app: AppContext, tx: Transaction, lane: Lane) -> Notice:
    waiting = [side for side in app.side_runs if side.lane == lane.id and not side.running_on]
    for name in (
        *candidate_providers(app.settings, lane),
        *(n for side in waiting for n in side.providers),
    ):
        await try_now(tx, name)
    stuck = [
        task
        for task in await tx.tasks.fronts()
        if task.state in (TaskState.PARKED, TaskState.HELD)
        and (task.lane == lane.id or (lane.is_chat and await _shares_project(tx, task, lane)))
    ]
    for task in stuck:  # having asked, the user hears how it went
        await tx.tasks.move(task, TaskState.QUEUED, crashes=0, told=())
    return SimpleReply("retrying" if stuck or waiting else "nothing_to_retry")


async def _shares_project(tx: Transaction, task: Task, lane: Lane) -> bool:
    return (await tx.lanes.get(task.lane)).project == lane.project


def has_slot(app: AppContext, provider: str, running: Sequence[Task]) -> bool:
    """A side run on a program of its own, such as Codex, neither needs a slot nor takes one."""
    ours = app.settings.every_provider
    taken = [task.provider for task in running]
    taken += [side.running_on for side in app.side_runs if side.running_on in ours]
    return provider not in ours or (
        taken.count(provider) < ours[provider].max_parallel
        and len(taken) < app.settings.claude.max_parallel
    )


async def verify(
    app: AppContext, project: str, provider: Provider, cwd: str, *, wait: bool
) -> CannotRun | ProviderDown | None:
    """Both probes. Runs that come together take turns, and so share the first one's result."""
    name, host = provider.name, app.host_of(project, wait=wait)
    where = (app.settings.project(project).host, name)
    async with app.probing[where]:
        async with app.store.transaction() as tx:
            state = await tx.breakers.of(name)
        if state.retry_at > tx.now:
            return state.fault
        fault = await host.probe_local(provider)
        # The breaker does not know on which machine things went well.
        good_at = state.good_at and (app.probed.get(where) if app.links else state.good_at)
        if fault is None and good_at and tx.now - good_at < app.settings.claude.probe_ttl:
            return None
        fault = fault or await host.probe_provider(provider, cwd)
        if where[0] and isinstance(fault, ProviderDown) and fault.kind is OutageKind.ACCOUNT:
            # That machine has a key or a login of its own.
            return CannotRun("refused", f"{where[0]}: {fault.message}\n{fault.command}".strip())
        async with app.store.transaction() as tx:
            if isinstance(fault, ProviderDown):
                await record_failure(app.settings, tx, name, fault)
            elif fault is None and await tx.breakers.of(name) == state:
                app.probed[where] = tx.now
                await tx.breakers.put(replace(state, good_at=tx.now))
        return fault
