"""Records that a thread has been deleted."""

from __future__ import annotations

from router.model.notices import ThreadProblem
from router.model.records import Lane, Thread
from router.store.database import Transaction


async def record(tx: Transaction, thread: Thread, lane: Lane, *, tell: bool) -> None:
    """Move the iteration to another of its threads, if it has one. `tell` is about its channel."""
    if tell and not thread.gone:
        await tx.outbox.add(lane.channel, ThreadProblem("deleted", thread.id, lane.name))
    await tx.threads.update(thread, gone=True)
    if lane.place == thread.id:
        others = (other.id for other in await tx.threads.of(lane))
        await tx.lanes.update(lane, place=max(others, default=None))
