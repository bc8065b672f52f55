"""Copies history to a Hindsight server. The queue is a cursor over the event table."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Callable
from datetime import UTC, datetime

import anyio

from router.api import NEVER, AppContext, EventRecord, MessageEvents, events, learn_secrets
from router.features.memory import history, search_terms
from router.features.memory.backend import BackendDownError
from router.features.memory.hindsight.bank import OUR_PREFIX
from router.features.memory.hindsight.client import BankWriter, HindsightServer, missing_ok

log = logging.getLogger(__name__)

MAX_SENT = 20_000  # characters of one record
OWNER = "memory:hindsight:owner"
_BUSY = (429, 502, 503, 504)


class Mirror:
    def __init__(
        self, server: HindsightServer, mask: Callable[[str], str], *, erases_only: bool = False
    ) -> None:
        """With `erases_only` nothing new is sent, but what was sent earlier can be deleted."""
        self._server, self._mask, self._erases_only = server, mask, erases_only
        # Another address may be another server. If it is not, sending again costs no tokens.
        self._cursor = f"memory:hindsight:{search_terms.project_word(server.url)}"
        self._erasures = f"{self._cursor}:erasures"
        self._sending = anyio.Lock()

    async def bank(self, app: AppContext, project: str) -> BankWriter:
        """The project's bank. Its id is unique to this database, as record ids are."""
        async with app.store.transaction() as tx:
            if not (owner := int(await tx.marks.get(OWNER))):
                await tx.marks.advance(OWNER, owner := 1 + secrets.randbits(32))
        return BankWriter(self._server, f"hermes-{owner:x}-{search_terms.project_word(project)}")

    async def serve(self, app: AppContext) -> None:
        backoff, pause = app.settings.backoff, 0.0

        async def step() -> float:
            nonlocal pause
            while True:
                try:
                    await self.flush(app)
                except BackendDownError as error:
                    pause = min(backoff.max, 2 * pause or backoff.first)
                    log.warning("Hindsight is down (%s); next try in %d s", error, pause)
                    await app.clock.sleep_until(app.clock.now() + pause)
                else:
                    pause = 0
                    return NEVER

        await app.store.changed.follow(step)

    async def flush(self, app: AppContext) -> None:
        async with self._sending:
            while True:
                await self._pass_on_erasures(app)
                if self._erases_only:
                    return
                async with app.store.transaction() as tx:
                    found = await tx.events.after(
                        int(await tx.marks.get(self._cursor)), 1, history.KINDS
                    )
                if not found:
                    return
                [event] = found
                if history.is_record(event) and event.project and history.text_of(event).strip():
                    await _learn_secrets_for(app, event)
                    await self._send(app, event)
                async with app.store.transaction() as tx:
                    await tx.marks.advance(self._cursor, event.id)

    async def _pass_on_erasures(self, app: AppContext) -> None:
        while True:
            async with app.store.transaction() as tx:
                found = await MessageEvents(tx).next_erasure(
                    int(await tx.marks.get(self._erasures))
                )
                sent, has_banks = await tx.marks.get(self._cursor), await tx.marks.get(OWNER)
            if found is None:
                return
            number, event = found
            if has_banks and event and isinstance(event.event, history.KINDS):
                # Even one past the cursor, which a crash may have kept from being noted as sent.
                await self._forget(app, event)
                if history.is_record(event) and event.id <= sent:
                    await self._send(app, event)  # what is left of it
            async with app.store.transaction() as tx:
                await tx.marks.advance(self._erasures, number)

    async def _forget(self, app: AppContext, event: EventRecord) -> None:
        """Delete the record's document and facts, and our mental models, which may quote it."""
        bank = await self.bank(app, event.project)
        with missing_ok():
            await bank.delete_document(_document(event))
        with missing_ok():
            for model in await bank.models():
                if model.id.startswith(OUR_PREFIX):
                    await bank.delete_model(model.id)

    async def _send(self, app: AppContext, event: EventRecord) -> None:
        """Send one record, skipping it if the server refuses this record in particular.

        A bad record and a model out of quota both give HTTP 500, so a probe tells them apart.
        """
        bank, probes = await self.bank(app, event.project), await self.bank(app, "")
        try:
            return await self._retain(bank, event)
        except BackendDownError:
            await probes.create("probes")
            # Its text is new, because a known one would not reach the model.
            await probes.retain(f"Probe {secrets.token_hex(4)}.", document_id="probe")
        try:
            await self._retain(bank, event)
        except BackendDownError as error:
            if error.status in _BUSY:
                raise
            log.warning("Hindsight refuses record %d (%s): skipped", event.id, error)

    async def _retain(self, bank: BankWriter, event: EventRecord) -> None:
        await bank.create(event.project)
        await bank.retain(
            self._mask(history.text_of(event))[:MAX_SENT],
            timestamp=datetime.fromtimestamp(event.at, UTC).isoformat(),
            context=f"{event.tag} [#{event.id}]",  # every fact drawn from it carries this
            document_id=_document(event),
        )


async def _learn_secrets_for(app: AppContext, event: EventRecord) -> None:
    """On this machine, a follow-up is logged before its run has read the env files."""
    is_request = isinstance(event.event, events.RequestSent)
    if is_request and event.lane and not app.link_of(event.project):
        async with app.store.transaction() as tx:
            lane = await tx.lanes.get(event.lane)
        await learn_secrets(app, lane.project, lane.workspace)


def _document(event: EventRecord) -> str:
    return f"record-{event.id}"
