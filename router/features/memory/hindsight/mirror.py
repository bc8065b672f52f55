"""Copies history to a Hindsight server. The queue is a cursor over the event table."""

from __future__ import annotations

import logging
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

import aiohttp
import anyio
from hindsight_client import Hindsight as Client
from hindsight_client_api.exceptions import NotFoundException, OpenApiException

from router.api import NEVER, AppContext, EventRecord, MessageEvents
from router.features.memory import history, search_terms
from router.features.memory.backend import BackendDownError
from router.features.memory.hindsight.bank import OUR_PREFIX

log = logging.getLogger(__name__)

MAX_SENT = 20_000  # characters of one record
OWNER = "memory:hindsight:owner"
# A ValueError is a reply that is not Hindsight's, or a text that cannot be encoded.
_ERRORS = (OpenApiException, aiohttp.ClientError, OSError, ValueError)
_BUSY = (429, 502, 503, 504)


class Mirror:
    def __init__(self, url: str, key: str, mask: Callable[[str], str]) -> None:
        self._url, self._key, self._mask = url, key, mask
        # Another address may be another server. If it is not, sending again costs no tokens.
        self._cursor = f"memory:hindsight:{search_terms.project_word(url)}"
        self._erasures = f"{self._cursor}:erasures"
        self._sending = anyio.Lock()

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Client]:
        client = Client(self._url, self._key or None, max_attempts=1)
        try:
            yield client
        except _ERRORS as error:
            raise BackendDownError(_describe(error)) from None
        finally:
            with anyio.CancelScope(shield=True):
                await client.aclose()  # type: ignore[no-untyped-call]

    async def bank(self, app: AppContext, project: str) -> str:
        """The id of the project's bank. It is unique to this database, as record ids are."""
        async with app.store.transaction() as tx:
            if not (owner := int(await tx.marks.get(OWNER))):
                await tx.marks.advance(OWNER, owner := 1 + secrets.randbits(32))
        return f"hermes-{owner:x}-{search_terms.project_word(project)}"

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
                async with app.store.transaction() as tx:
                    events = await tx.events.after(
                        int(await tx.marks.get(self._cursor)), 1, history.KINDS
                    )
                if not events:
                    return
                [event] = events
                if history.is_record(event) and event.project and history.text_of(event).strip():
                    await self._send(app, event)
                async with app.store.transaction() as tx:
                    await tx.marks.advance(self._cursor, event.id)

    async def _pass_on_erasures(self, app: AppContext) -> None:
        while True:
            async with app.store.transaction() as tx:
                found = await MessageEvents(tx).next_erasure(
                    int(await tx.marks.get(self._erasures))
                )
                sent = await tx.marks.get(self._cursor)
            if found is None:
                return
            number, event = found
            if event and isinstance(event.event, history.KINDS):
                # Even one past the cursor, which a crash may have kept from being noted as sent.
                await self._forget(app, event)
                if history.is_record(event) and event.id <= sent:
                    await self._send(app, event)  # what is left of it
            async with app.store.transaction() as tx:
                await tx.marks.advance(self._erasures, number)

    async def _forget(self, app: AppContext, event: EventRecord) -> None:
        """Delete the record's document and facts, and our mental models, which may quote it."""
        bank = await self.bank(app, event.project)
        async with self.connect() as client:
            with suppress(NotFoundException):
                await client.documents.delete_document(bank, _document(event))
            with suppress(NotFoundException):
                for model in (await client.alist_mental_models(bank)).items:
                    if model.id.startswith(OUR_PREFIX):
                        await client.adelete_mental_model(bank, model.id)

    async def _send(self, app: AppContext, event: EventRecord) -> None:
        """Send one record, skipping it if the server refuses this record in particular.

        A bad record and a model out of quota both give HTTP 500, so a probe tells them apart.
        """
        bank, probes = await self.bank(app, event.project), await self.bank(app, "")
        async with self.connect() as client:
            try:
                return await self._retain(client, bank, event)
            except _ERRORS:
                await client.acreate_bank(probes, name="probes", enable_observations=False)
                # Its text is new, because a known one would not reach the model.
                await client.aretain(probes, f"Probe {secrets.token_hex(4)}.", document_id="probe")
            try:
                await self._retain(client, bank, event)
            except _ERRORS as error:
                if getattr(error, "status", 0) in _BUSY:
                    raise
                log.warning("Hindsight refuses record %d (%s): skipped", event.id, _describe(error))

    async def _retain(self, client: Client, bank: str, event: EventRecord) -> None:
        # Observations cost model calls, and name no record that they came from.
        await client.acreate_bank(bank, name=event.project, enable_observations=False)
        await client.aretain(
            bank,
            self._mask(history.text_of(event))[:MAX_SENT],
            timestamp=datetime.fromtimestamp(event.at, UTC),
            context=f"{event.tag} [#{event.id}]",  # every fact drawn from it carries this
            document_id=_document(event),
            tags=[day(event.at)],
        )


def _document(event: EventRecord) -> str:
    return f"record-{event.id}"


def day(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d}"


def _describe(error: Exception) -> str:
    """The status or type of an error. Its message is left out: it can quote keys and records."""
    status = getattr(error, "status", 0)
    advice = ": check the key that memory.hindsight_key_env names" if status in (401, 403) else ""
    return f"HTTP {status}{advice}" if status else type(error).__name__
