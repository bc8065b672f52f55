"""Sends and edits the outbox's messages: in order within a place, and places concurrently."""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import replace

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    wait_exponential,
    wait_random,
)

from router.model.events import NoticeUndelivered
from router.model.notices import (
    ArchiveThread,
    ForkAnnounced,
    ForkOpened,
    OpenThread,
    RemoveMessage,
    Reopened,
    ResumeAnnounced,
    ThreadProblem,
)
from router.model.records import OutboxMessage
from router.model.surface import (
    AwayError,
    ForbiddenError,
    ForumError,
    GoneError,
    RejectedError,
    SurfaceError,
)
from router.outbound import lost_threads
from router.runtime.context import AppContext
from router.store.database import Transaction
from router.store.outbox import Track
from router.store.signals import KeyedWorkerPool
from router.store.table import DamagedRowError

log = logging.getLogger(__name__)


class OutboxSender:
    def __init__(self, app: AppContext) -> None:
        self._app = app
        self._unsure: set[int] = set()  # places whose next part may have been posted already

    async def serve(self) -> None:
        self._unsure = {place for track, place in await self._due() if track == "send"}
        await KeyedWorkerPool(self._app.store.changed, self._due, self._work).serve(is_urgent=True)

    async def _due(self) -> list[tuple[Track, int]]:
        async with self._app.store.transaction() as tx:
            return await tx.outbox.due()

    async def _work(self, key: tuple[Track, int]) -> None:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type((AwayError, ForbiddenError)),
            wait=wait_exponential(0.25, max=30) + wait_random(0, 0.25),
            sleep=lambda seconds: self._app.clock.sleep_until(self._app.clock.now() + seconds),
            before_sleep=_log_retry,
        )
        await retrying(self._deliver_next, *key)

    async def _deliver_next(self, track: Track, place: int) -> None:
        async with self._app.store.transaction() as tx:
            outgoing = await tx.outbox.next(track, place)
        if outgoing is None:
            return
        try:
            await (self._send(outgoing) if track == "send" else self._edit(outgoing))
        except (AwayError, DamagedRowError):
            raise
        except Exception as error:
            log.warning(
                "outbox message %s: %r",
                outgoing.id,
                error,
                exc_info=not isinstance(error, SurfaceError),
            )
            async with self._app.store.transaction() as tx:
                is_kept = await _on_refusal(tx, outgoing, error)
            if is_kept:
                raise

    async def _send(self, outgoing: OutboxMessage) -> None:
        app, place = self._app, outgoing.place
        match outgoing.notice:
            case OpenThread(message, title, existing, forked_in):
                thread = await app.surface.open_thread(message, title, existing)
                async with app.store.transaction() as tx:
                    moved = replace(message, place=thread, title=title, sent_at=tx.now)
                    await tx.inbox.add(replace(moved, origin="carried"))
                    await tx.outbox.close(outgoing)
                    if thread == existing:
                        await tx.outbox.add(place, Reopened(thread))
                    if forked_in:
                        await tx.outbox.add(forked_in, ForkOpened(title, thread))
            case ArchiveThread():
                await app.surface.archive(place)
                async with app.store.transaction() as tx:
                    await tx.outbox.close(outgoing)
            case RemoveMessage(outbox_id):
                await self._remove(outbox_id)
                async with app.store.transaction() as tx:
                    await tx.outbox.close(outgoing)
            case _:
                try:
                    await self._post(outgoing)
                except ForumError:
                    thread = await app.surface.notice_thread(place)
                    async with app.store.transaction() as tx:
                        await tx.outbox.redirect(place, thread)
                    self._unsure.discard(place)

    async def _post(self, outgoing: OutboxMessage) -> None:
        app, place, unsure_after = self._app, outgoing.place, None
        if place in self._unsure:
            async with app.store.transaction() as tx:
                unsure_after = int(await tx.marks.get(f"posted:{place}"))
        self._unsure.add(place)
        sent = await app.surface.send(outgoing, unsure_after)
        async with app.store.transaction() as tx:
            outgoing = await tx.outbox.update(
                outgoing, parts_sent=outgoing.parts_sent + 1, message_id=sent.message_id
            )
            await tx.marks.advance(f"posted:{place}", sent.message_id or 0)
            if sent.is_last:
                await tx.outbox.close(outgoing)
                await _open_announced(tx, outgoing)
        self._unsure.discard(place)

    async def _remove(self, outbox_id: int) -> None:
        async with self._app.store.transaction() as tx:
            old = await tx.outbox.find(outbox_id)
        if old is None or not old.delivered:
            return
        with suppress(GoneError):
            await self._app.surface.remove(old)
        async with self._app.store.transaction() as tx:
            await tx.outbox.delete(old.id)

    async def _edit(self, outgoing: OutboxMessage) -> None:
        message_id = await self._app.surface.edit(outgoing)
        async with self._app.store.transaction() as tx:
            if latest := await tx.outbox.find(outgoing.id):  # unless it was removed meanwhile
                await tx.outbox.update(
                    latest, message_id=message_id, stale=latest.revised != outgoing.revised
                )


async def _open_announced(tx: Transaction, posted: OutboxMessage) -> None:
    """If the message announces a fork or a resumed iteration, queue the opening of its thread."""
    notice = posted.notice
    if not (isinstance(notice, ForkAnnounced | ResumeAnnounced) and posted.message_id):
        return
    on = replace(notice.carried, id=posted.message_id, place=posted.place)
    if isinstance(notice, ForkAnnounced):
        opening = OpenThread(on, notice.title, forked_in=notice.carried.place)
    else:
        opening = OpenThread(on, notice.name, notice.existing)
    await tx.outbox.add(posted.place, opening)


async def _on_refusal(tx: Transaction, outgoing: OutboxMessage, error: Exception) -> bool:
    """Handle a failed delivery, and tell the user if possible. Returns whether to retry."""
    place, notice = outgoing.place, outgoing.notice
    thread = await tx.threads.find(place)
    lane = await tx.lanes.get(thread.lane) if thread else None
    if outgoing.delivered:  # only an edit
        await tx.outbox.update(outgoing, stale=False)
    elif isinstance(notice, OpenThread):
        await tx.outbox.close(outgoing)
        await tx.outbox.add(place, ThreadProblem("not_opened", place, notice.title, str(error)))
    elif isinstance(notice, ArchiveThread | RemoveMessage):
        await tx.outbox.close(outgoing)
    elif isinstance(error, ForbiddenError):  # a permission can be given back
        edit_key = f"forbidden:{outgoing.id}"
        if lane and not await tx.outbox.by_edit_key(edit_key):
            await tx.outbox.add(
                lane.channel, ThreadProblem("forbidden", place, lane.name), edit_key=edit_key
            )
        return True
    elif isinstance(error, GoneError) and thread and lane:
        await lost_threads.record(tx, thread, lane, tell=notice.unarchives)
        await tx.outbox.redirect(place, lane.channel)
    else:
        await tx.outbox.close(replace(outgoing, message_id=None))
        await tx.events.add(NoticeUndelivered(str(error), notice.tag), lane)
        if not isinstance(error, GoneError) and not isinstance(notice, ThreadProblem):
            detail = str(error) if isinstance(error, RejectedError) else repr(error)
            name = lane.name if lane else ""
            await tx.outbox.add(place, ThreadProblem("rejected", place, name, detail))
    return False


def _log_retry(state: RetryCallState) -> None:
    assert state.outcome
    log.info("delivery failed (try %d): %r", state.attempt_number, state.outcome.exception())
