"""Removes deleted records from saved reflections, mental models and the search index."""

from __future__ import annotations

import json
import logging
import re
from pathlib import Path

from router.api import (
    DELETED,
    NEVER,
    AppContext,
    Deletions,
    EventRecord,
    Files,
    MessageEvents,
    Transaction,
)
from router.features.memory.embedded import cited
from router.features.memory.store import MentalModels, SearchIndex

log = logging.getLogger(__name__)

CURSOR = "memory:erasures"
UNCOMPACTED = "memory:uncompacted"  # set by the trigger that takes a record out of the index
PAGES = 100  # of the index, compacted in one transaction


async def serve(app: AppContext) -> None:
    """For each erased record, blank its quotations and clear the mental models that cite it."""

    async def step() -> float:
        async with app.store.transaction() as tx:
            if found := await MessageEvents(tx).next_erasure(int(await tx.marks.get(CURSOR))):
                number, event = found
                if event:
                    await _erase(app, tx, event)
                await tx.marks.advance(CURSOR, number)  # this write triggers the next step
        return NEVER

    await app.store.changed.follow(step)


async def compact_index(app: AppContext) -> None:
    """Remove deleted words from the index's pages on disk, in short transactions."""

    async def step() -> float:
        async with app.store.transaction() as tx:
            if not await tx.marks.get(UNCOMPACTED):
                return NEVER
            has_more = await SearchIndex(tx).compact(PAGES)
            await tx.marks.set(UNCOMPACTED, has_more)  # this write triggers the next step
        if not has_more:
            async with app.store.transaction() as tx:
                await Deletions(tx).empty_journal()
        return NEVER

    await app.store.changed.follow(step)


async def _erase(app: AppContext, tx: Transaction, event: EventRecord) -> None:
    for file in (app.settings.state_dir / "reflections").glob("*.json"):
        _erase_source(tx.files, file, event.id)
    for model in await MentalModels(tx).of(event.project):
        if event.id in cited(model.text):
            await MentalModels(tx).update(model, text="", upto=0)


def _erase_source(files: Files, file: Path, record: int) -> None:
    """Blank a saved reflection's quotation of this record. The reflection's own text stays."""
    try:
        saved = json.loads(file.read_bytes())
        quoted = [source for source in saved["sources"] if source["id"] == record]
        if not quoted:
            return
        for source in quoted:
            source["text"] = DELETED
        if (page := file.with_suffix(".md")).exists():
            line = re.compile(rf"^(- \[#{record}\] \w+ [^:\n]*: ).*", re.M)
            files.write(page, line.sub(rf"\1{DELETED}", page.read_text("utf-8")).encode())
        files.write(file, json.dumps(saved, ensure_ascii=False, indent=1).encode())
    except (OSError, ValueError, LookupError, TypeError) as error:
        log.warning("record %d was not erased from %s: %r", record, file.name, error)
