"""Finds the user's uncommitted files that stop `!sync` from fast-forwarding the base."""

from __future__ import annotations

from relay.runs import digest
from router.api import AppContext, Lane, Transaction
from router.features.delivery.landing.local_merge import MAX_IN_THE_WAY


async def in_the_way(app: AppContext, lane: Lane) -> tuple[str, ...]:
    repo, workspace = app.host_of(lane.project, wait=False).repo, lane.workspace
    found = await repo.upstream(workspace.project, workspace.base)
    if not (found and found.leads):
        return ()
    return (await repo.in_the_way(workspace.project, found.base, found.commit))[:MAX_IN_THE_WAY]


async def record_shown(tx: Transaction, lane: Lane, files: tuple[str, ...]) -> None:
    await tx.marks.set(_mark(lane, files), 1)


async def shown_in_the_way(app: AppContext, lane: Lane) -> tuple[str, ...]:
    """The files that are in the way, if the user has been shown exactly these."""
    files = await in_the_way(app, lane)
    async with app.store.transaction() as tx:
        return files if await tx.marks.get(_mark(lane, files)) else ()


def _mark(lane: Lane, files: tuple[str, ...]) -> str:
    return f"sync.in_the_way:{lane.id}:{digest(repr(files))}"
