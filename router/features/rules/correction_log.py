"""Keeps `errors.jsonl`: one line for each correction, with the request that it came from."""

from __future__ import annotations

import json
import logging
from collections.abc import Collection, Mapping
from pathlib import Path

from router.api import CORRECTIONS, DELETED, NEVER, AppContext, Files, MessageEvents, Transaction
from router.features.rules.rule import iso_time

log = logging.getLogger(__name__)

CURSOR, BATCH = "rules:erased", 500


def append(files: Files, root: Path, row: Mapping[str, object]) -> None:
    files.write(root / CORRECTIONS, files.read(root / CORRECTIONS) + _line(row))


async def serve(root: Path, app: AppContext) -> None:
    """Mask any secrets in the file at start-up, then remove messages as they are deleted."""

    async def step() -> float:
        async with app.store.transaction() as tx:
            if erased := await MessageEvents(tx).erased_tasks(
                int(await tx.marks.get(CURSOR)), BATCH
            ):
                corrections = await MessageEvents(tx).corrections([e.task or 0 for e in erased])
                _rewrite(app, tx, root, [(iso_time(e.at), e.project) for e in corrections])
                await tx.marks.advance(CURSOR, erased[-1].id)  # this write triggers the next step
        return NEVER

    async with app.store.transaction() as tx:
        _rewrite(app, tx, root, ())
    await app.store.changed.follow(step)


def _rewrite(
    app: AppContext, tx: Transaction, root: Path, erased: Collection[tuple[str, str]]
) -> None:
    """Mask each line, and blank the request of those whose (time, project) is in `erased`."""

    def cleaned(line: bytes) -> bytes:
        try:
            row = json.loads(line)
            new = app.mask(row)
            if (row.get("ts"), row.get("context")) in erased:
                new["trigger"] = DELETED
        except (ValueError, AttributeError, TypeError):  # edited by hand
            return line
        return line if new == row else _line(new)

    try:
        before = tx.files.read(root / CORRECTIONS)
        if (after := b"".join(map(cleaned, before.splitlines(keepends=True)))) != before:
            tx.files.write(root / CORRECTIONS, after)
    except OSError as error:
        log.warning("%s was not cleaned: %s", CORRECTIONS, error)


def _line(row: Mapping[str, object]) -> bytes:
    return json.dumps(row, ensure_ascii=False).encode(errors="replace") + b"\n"
