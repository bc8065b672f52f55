"""Reads the agenda, which `inbox`, `status`, the daily overview and the workbench all show."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from router.model.agenda import Agenda, AgendaRow, WaitingItem
from router.model.records import Lane, Task, TaskState
from router.runtime.context import AppContext, WaitingSource
from router.store.agenda import waiting
from router.store.database import Store, Transaction

MAX_TEXT = 400  # characters


async def read_agenda(app: AppContext, tx: Transaction) -> Agenda:
    return Agenda(await _waiting(tx, app.waiting_sources, app.mask), await _working(app, tx))


async def read_waiting(
    store: Store, sources: Iterable[WaitingSource], mask: Callable[[str], str]
) -> tuple[AgendaRow, ...]:
    """What waits for the user, for a process that runs no router."""
    async with store.transaction() as tx:
        return await _waiting(tx, sources, mask)


async def _waiting(
    tx: Transaction, sources: Iterable[WaitingSource], mask: Callable[[str], str]
) -> tuple[AgendaRow, ...]:
    items = await waiting.in_core(tx)
    for source in sources:
        items += await source(tx)
    items.sort(key=lambda item: item.since)
    return tuple([await _waiting_row(tx, item, _item_text(mask, item)) for item in items])


async def current_agenda(app: AppContext) -> Agenda:
    async with app.store.transaction() as tx:
        return await read_agenda(app, tx)


async def _waiting_row(tx: Transaction, item: WaitingItem, text: str) -> AgendaRow:
    if item.lane is None:
        thread = await tx.threads.find(item.place) if item.place else None
        channel = (await tx.lanes.get(thread.lane)).channel if thread else item.place
        return AgendaRow(item.kind, item.since, text, channel=channel, place=item.place)
    row = _row(await tx.lanes.get(item.lane), item.kind, item.since, text)
    return replace(row, place=item.place or row.place)


async def _working(app: AppContext, tx: Transaction) -> tuple[AgendaRow, ...]:
    heads = sorted(await tx.tasks.queue_heads(), key=lambda task: task.start_order)
    with_task = {task.lane for task in heads}
    running = [await _task_row(app, tx, t) for t in heads if t.state is TaskState.RUNNING]
    for lane in (*await tx.lanes.chats(), *await tx.lanes.all_active()):
        if lane.id not in with_task and (row := await _background_row(app, tx, lane)):
            running.append(row)
    in_line = [task for task in heads if task.state in (TaskState.QUEUED, TaskState.PARKED)]
    rows = [replace(await _task_row(app, tx, task), task=task.id) for task in in_line]
    if in_line and in_line[0].priority:
        rows[0] = replace(rows[0], is_first=True)
    return (*running, *rows)


async def _task_row(app: AppContext, tx: Transaction, task: Task) -> AgendaRow:
    lane = await tx.lanes.get(task.lane)
    row = _row(lane, task.state.value, task.since, _excerpt(app.mask, task.request.text))
    if task.state is not TaskState.PARKED:
        return row
    return replace(row, retry_at=task.wake_at) if task.wake_at else replace(row, kind="host_away")


async def _background_row(app: AppContext, tx: Transaction, lane: Lane) -> AgendaRow | None:
    for work in app.background_work:
        if kind := await work.doing(tx, lane.id):
            row = _row(lane, kind, lane.active_at)
            names = [name for run in app.side_runs.waiting_in(lane.id) for name in run.providers]
            retry_at = min([(await tx.breakers.of(name)).retry_at for name in names], default=0)
            return replace(row, kind="parked", retry_at=retry_at) if retry_at > tx.now else row
    return None


def _row(lane: Lane, kind: str, since: float, text: str = "") -> AgendaRow:
    place = lane.place or lane.channel
    return AgendaRow(kind, since, text, lane.id, lane.project, lane.name, lane.channel, place)


def _item_text(mask: Callable[[str], str], item: WaitingItem) -> str:
    text = _excerpt(mask, item.text)
    is_question = item.kind == TaskState.WAITING
    return text.partition("\n- ")[0] if is_question else text  # without the question's options


def _excerpt(mask: Callable[[str], str], text: str) -> str:
    return mask(text)[:MAX_TEXT]  # masked first, since a secret that is cut is not recognised
