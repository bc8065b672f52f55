"""Delivers notices: each place in order, places side by side, and edits on a track of their own."""

from __future__ import annotations

import logging
from dataclasses import replace

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    wait_exponential,
    wait_random,
)

from router.model.events import NoticeUndelivered
from router.model.notices import ArchiveThread, OpenThread, Reopened, ThreadProblem
from router.model.records import OutboxMessage
from router.model.surface import (
    AwayError,
    ForbiddenError,
    ForumError,
    GoneError,
    RejectedError,
    SurfaceError,
)
from router.runtime.context import AppContext
from router.store.database import Transaction
from router.store.outbox import Track
from router.store.signals import KeyedWorkerPool
from router.store.table import DamagedRowError

log = logging.getLogger(__name__)


class OutboxSender:
    def __init__(self, app: AppContext) -> None:
        self._app = app
        self._unsure: set[int] = set()  # places whose next part may have landed already

    async def serve(self) -> None:
        self._unsure = {place for track, place in await self._due() if track == "send"}
        await KeyedWorkerPool(self._app.store.changed, self._due, self._work).serve()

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
            letter = await tx.outbox.next(track, place)
        if letter is None:
            return
        try:
            await (self._send(letter) if track == "send" else self._edit(letter))
        except (AwayError, DamagedRowError):
            raise
        except Exception as error:
            log.warning(
                "letter %s: %r", letter.id, error, exc_info=not isinstance(error, SurfaceError)
            )
            async with self._app.store.transaction() as tx:
                is_kept = await _on_refusal(tx, letter, error)
            if is_kept:
                raise

    async def _send(self, letter: OutboxMessage) -> None:
        app, place = self._app, letter.place
        match letter.notice:
            case OpenThread(message, title, existing):
                thread = await app.surface.open_thread(message, title, existing)
                async with app.store.transaction() as tx:
                    moved = replace(message, place=thread, title=title, sent_at=tx.now)
                    await tx.inbox.add(replace(moved, origin="carried"))
                    await tx.outbox.close(letter)
                    if thread == existing:
                        await tx.outbox.add(place, Reopened(thread))
            case ArchiveThread():
                await app.surface.archive(place)
                async with app.store.transaction() as tx:
                    await tx.outbox.close(letter)
            case _:
                try:
                    await self._post(letter)
                except ForumError:
                    thread = await app.surface.notice_thread(place)
                    async with app.store.transaction() as tx:
                        await tx.outbox.redirect(place, thread)
                    self._unsure.discard(place)

    async def _post(self, letter: OutboxMessage) -> None:
        app, place, unsure_after = self._app, letter.place, None
        if place in self._unsure:
            async with app.store.transaction() as tx:
                unsure_after = int(await tx.marks.get(f"posted:{place}"))
        self._unsure.add(place)
        sent = await app.surface.send(letter, unsure_after)
        async with app.store.transaction() as tx:
            letter = await tx.outbox.update(
                letter, parts_sent=letter.parts_sent + 1, message_id=sent.message_id
            )
            await tx.marks.advance(f"posted:{place}", sent.message_id or 0)
            if sent.is_last:
                await tx.outbox.close(letter)
        self._unsure.discard(place)

    async def _edit(self, letter: OutboxMessage) -> None:
        message_id = await self._app.surface.edit(letter)
        async with self._app.store.transaction() as tx:
            latest = await tx.outbox.get(letter.id)
            await tx.outbox.update(
                latest, message_id=message_id, stale=latest.revised != letter.revised
            )


async def _on_refusal(tx: Transaction, letter: OutboxMessage, error: Exception) -> bool:
    """Tell whoever can still be told. Returns whether to keep trying with this letter."""
    place, notice = letter.place, letter.notice
    thread = await tx.threads.find(place)
    lane = await tx.lanes.get(thread.lane) if thread else None
    if letter.delivered:  # only an edit
        await tx.outbox.update(letter, stale=False)
    elif isinstance(notice, OpenThread):
        await tx.outbox.close(letter)
        await tx.outbox.add(place, ThreadProblem("not_opened", place, notice.title, str(error)))
    elif isinstance(notice, ArchiveThread):
        await tx.outbox.close(letter)
    elif isinstance(error, ForbiddenError):  # a permission can be given back
        card = f"forbidden:{letter.id}"
        if lane and not await tx.outbox.by_edit_key(card):
            await tx.outbox.add(
                lane.channel, ThreadProblem("forbidden", place, lane.name), edit_key=card
            )
        return True
    elif isinstance(error, GoneError) and thread and lane:
        if not thread.gone and notice.unarchives:
            await tx.outbox.add(lane.channel, ThreadProblem("deleted", place, lane.name))
        await tx.threads.update(thread, gone=True)
        await tx.lanes.update(lane, place=None if lane.place == place else lane.place)
        await tx.outbox.redirect(place, lane.channel)
    else:
        await tx.outbox.close(replace(letter, message_id=None))
        await tx.events.add(NoticeUndelivered(str(error), notice.tag), lane)
        if not isinstance(error, GoneError) and not isinstance(notice, ThreadProblem):
            detail = str(error) if isinstance(error, RejectedError) else repr(error)
            name = lane.name if lane else ""
            await tx.outbox.add(place, ThreadProblem("rejected", place, name, detail))
    return False


def _log_retry(state: RetryCallState) -> None:
    assert state.outcome
    log.info("delivery failed (try %d): %r", state.attempt_number, state.outcome.exception())
