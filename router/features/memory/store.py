"""The memory feature's tables, and its full-text index."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from relay.stored_names import stored_as
from router.api import EventRecord, Table

FileName = Literal["USER.md", "MEMORY.md"]
Template = Literal["priming", "history", "conflicts", "weekly", "style-brief", "raw"]
Budget = Literal["low", "mid", "high"]
Writer = Literal["hand", "user", "claude", "governor", "proposal", "restored"]
EVERY_PROJECT = ""  # the project of a global directive
MAX_COMPLETIONS = 16
_PREFIX = re.compile(r'"([a-z0-9]{2,})"\*')  # one of a single character has an index already


@dataclass(frozen=True)
class Version:
    file: Annotated[FileName, stored_as("book")]
    at: float
    why: Writer
    text: str
    id: int = 0


@dataclass(frozen=True)
class Directive:
    """A standing instruction for the reflections of one project, or of `EVERY_PROJECT`."""

    project: str
    text: str
    priority: int = 0
    active: bool = True
    id: int = 0


@dataclass(frozen=True)
class MentalModel:
    """A stored summary of one topic, which a reflection can read instead of the records."""

    project: str
    query: str
    text: str = ""
    upto: int = 0  # the last record that there was when it was written
    id: int = 0


@dataclass(frozen=True)
class Inquiry:
    """A reflection that was asked for. With `model`, its answer becomes that mental model."""

    project: str
    lane: int
    place: int
    user: int
    at: float
    question: str
    template: Template = "raw"
    budget: Budget = "mid"
    model: int | None = None
    open: bool = True
    id: int = 0


class Versions(Table[Version]):
    name, record = "memory_versions", Version

    async def last(self, file: FileName) -> Version | None:
        return await self._first("WHERE book = ? ORDER BY id DESC", file)

    async def before(self, version: int, limit: int) -> list[Version]:
        return await self._all("WHERE id < ? ORDER BY id DESC LIMIT ?", version, limit)


class Directives(Table[Directive]):
    name, record = "directives", Directive

    async def of(self, project: str) -> list[Directive]:
        """The project's and the global ones. At equal priority, the project's come first."""
        clause = "WHERE project IN (?1, ?2) ORDER BY priority DESC, project = ?2, id"
        return await self._all(clause, project, EVERY_PROJECT)


class MentalModels(Table[MentalModel]):
    name, record = "mental_models", MentalModel

    async def of(self, project: str) -> list[MentalModel]:
        return await self._all("WHERE project = ? ORDER BY id", project)


class Inquiries(Table[Inquiry]):
    name, record = "inquiries", Inquiry

    async def waiting(self) -> list[Inquiry]:
        return await self._all("WHERE open ORDER BY id")

    async def since(self, project: str, when: float) -> list[Inquiry]:
        return await self._all("WHERE project = ? AND at >= ? AND model IS NULL", project, when)


class SearchIndex(Table[EventRecord]):
    """The FTS5 table `records`, which finds events by their words. It never writes `events`."""

    name, record = "events", EventRecord

    async def add(self, event: int, project: str, words: str) -> None:
        sql = "INSERT INTO records (rowid, project, words) VALUES (?, ?, ?)"
        await self._tx.execute(sql, event, project, words)

    async def remove(self, event: int) -> None:
        await self._tx.execute("DELETE FROM records WHERE rowid = ?", event)

    async def compact(self, pages: int) -> bool:
        """One step in merging its segments, which drops deleted words. False if none was left."""
        [(before,)] = await self._tx.execute("SELECT total_changes()")
        await self._tx.execute("INSERT INTO records (records, rank) VALUES ('merge', ?)", -pages)
        [(after,)] = await self._tx.execute("SELECT total_changes()")
        return bool(after - before > 1)

    async def count(self, query: str) -> int:
        [(count,)] = await self._tx.execute(
            "SELECT count(*) FROM records WHERE records MATCH ?", query
        )
        return int(count)

    async def between(self, query: str, start: float, end: float) -> list[int]:
        """The ids of the matching events of that period, newest first."""
        sql = (
            "SELECT id FROM records CROSS JOIN events ON id = records.rowid "
            "WHERE records MATCH ? AND at BETWEEN ? AND ? ORDER BY id DESC"
        )
        return [row[0] for row in await self._tx.execute(sql, query, start, end)]

    async def page(
        self, query: str, lanes: Sequence[int] | None, before: int, limit: int
    ) -> list[EventRecord]:
        """The matching events with ids below `before`, newest first, in `lanes` or else in any."""
        ids = """
            SELECT id FROM records CROSS JOIN events ON id = records.rowid
            WHERE records MATCH ?1 AND records.rowid < ?2
                AND (?3 = 'null' OR lane IN (SELECT value FROM json_each(?3)))
            ORDER BY records.rowid DESC LIMIT ?4
        """
        where = f"WHERE id IN ({ids}) ORDER BY id DESC"
        query = await self._without_prefixes(query)
        return await self._all(where, query, before, json.dumps(lanes), limit)

    async def matching(
        self, query: str, limit: int, after: int, *, best: bool
    ) -> list[EventRecord]:
        """The matching events, newest first. `best` ranks them instead, which is slower."""
        query = query if best else await self._without_prefixes(query)
        order = "bm25(records, 0, 1)" if best else "rowid DESC"
        where = "records MATCH ? AND rowid > ?"
        sql = f"SELECT rowid FROM records WHERE {where} ORDER BY {order} LIMIT ?"
        ids = [row[0] for row in await self._tx.execute(sql, query, after, limit)]
        found = await self._all(f"WHERE id IN ({', '.join('?' * len(ids))})", *ids)
        return sorted(found, key=lambda event: ids.index(event.id))

    async def _without_prefixes(self, query: str) -> str:
        """The same query, with each prefix that begins only a few words replaced by them.

        FTS5 gathers every match of a prefix before it returns the first, but reads a whole word's
        matches only as far as they are wanted.
        """
        for prefix in set(_PREFIX.findall(query)):
            if 0 < len(words := await self._words_from(prefix)) <= MAX_COMPLETIONS:
                either = " OR ".join(f'"{word}"' for word in words)
                query = query.replace(f'"{prefix}"*', f"({either})")
        return query

    async def _words_from(self, prefix: str) -> list[str]:
        """The indexed words that begin with `prefix`, up to one more than `MAX_COMPLETIONS`."""
        sql = "SELECT term FROM record_words WHERE term >= ? LIMIT 1"
        words: list[str] = []
        while len(words) <= MAX_COMPLETIONS:
            rows = await self._tx.execute(sql, f"{words[-1]} " if words else prefix)
            if not (rows and rows[0]["term"].startswith(prefix)):
                break
            words.append(rows[0]["term"])
        return words
