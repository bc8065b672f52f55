"""Fetches an iteration's upstream, and tells the user if that fails or the base has diverged."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from relay.forges.base import ForgeError
from relay.repo import RemoteLogin, Upstream
from relay.workspace import Workspace
from router.api import AppContext, Lane, OpenCard, OpenCards, Transaction
from router.features.delivery.upstream.notices import FetchFailed, UpstreamDiverged

TIME_LIMIT = 30  # seconds, for a fetch that a merge or a command waits for


async def fetch(app: AppContext, lane: Lane, seconds: float = TIME_LIMIT) -> Upstream | None:
    """Fetch with the user's own login, or with the forge's token where git has none."""
    repo = app.host_of(lane.project).repo
    request = (lane.workspace.project, lane.workspace.base, seconds)
    found = await repo.fetch_upstream(*request)
    if found and found.fault == "needs_login" and (forge := app.forges.find(found.url)):
        with suppress(ForgeError):  # there is no token either
            return await repo.fetch_upstream(*request, RemoteLogin(forge.url, await forge.token()))
    return found


async def refresh(app: AppContext, lane: Lane, place: int) -> Upstream | None:
    """Fetch and report. If the fetch fails, the result is what was last fetched."""
    found = await fetch(app, lane)
    async with app.store.transaction() as tx:
        await report(tx, lane, place, found)
    return found


async def tip_for_gates(app: AppContext, lane_id: int, workspace: Workspace, place: int) -> str:
    """The commit to merge onto. A review or a queue may have taken long, so it fetches again.

    It does not if the fetch at the start of this finish failed, which the user has been told.
    """
    async with app.store.transaction() as tx:
        lane = replace(await tx.lanes.get(lane_id), workspace=workspace)
        has_failed = await tx.marks.get(_failure_mark(lane))
    repo = app.host_of(lane.project).repo
    if not (found := await repo.upstream(workspace.project, workspace.base)):
        return await repo.tip(workspace.project, workspace.base)
    return (found if has_failed else await refresh(app, lane, place) or found).tip


async def report(tx: Transaction, lane: Lane, place: int, found: Upstream | None) -> None:
    """Tell of a failed fetch, and once in each iteration of a base that has diverged."""
    if found and found.fault:
        await tx.outbox.add(place, FetchFailed(found.fault, found.name, found.detail))
    await record_fetch(tx, lane, found)
    card = await OpenCards(tx).find(_card_id(lane.project, lane.workspace.base))
    if not (found and found.has_diverged):
        await close_card(tx, lane.project, lane.workspace.base)
    elif not (card and card.lane == lane.id):
        notice = UpstreamDiverged(found.base, found.name, found.ahead, found.behind)
        await tx.outbox.add(place, notice)
        await open_card(tx, lane, place, "diverged", found.base, found.name)


async def record_fetch(tx: Transaction, lane: Lane, found: Upstream | None) -> None:
    await tx.marks.set(_failure_mark(lane), int(bool(found and found.fault)))


async def open_card(
    tx: Transaction, lane: Lane, place: int, kind: str, base: str, upstream: str
) -> None:
    """List the base among what waits for the user. It has one entry, in the latest thread."""
    key, text = _card_id(lane.project, base), f"{base} · {upstream}"
    await OpenCards(tx).put(OpenCard(key, kind, lane.id, place, tx.now, text, outlasts_merge=True))


async def close_card(tx: Transaction, project: str, base: str) -> None:
    await OpenCards(tx).delete(_card_id(project, base))


async def close_card_if_resolved(app: AppContext, project: str, workspace: Workspace) -> None:
    found = await app.host_of(project).repo.upstream(workspace.project, workspace.base)
    if not (found and found.has_diverged):
        async with app.store.transaction() as tx:
            await close_card(tx, project, workspace.base)


def _card_id(project: str, base: str) -> str:
    return f"upstream:{project}:{base}"


def _failure_mark(lane: Lane) -> str:
    return f"fetch_failed:{lane.id}"
