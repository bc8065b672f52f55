"""`Table`, which stores a dataclass with a column for each field, and the transaction it uses."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from router.model import stored
from router.store.schema import Connection

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

R = TypeVar("R", bound="DataclassInstance")


class DamagedRowError(Exception):
    """The store sets the row aside when the transaction has ended, so trying again will work."""

    def __init__(self, table: str, row: dict[str, Any], cause: str) -> None:
        super().__init__(f"row {row['id']} of {table} cannot be decoded")
        self.table, self.row, self.cause = table, row, cause

    @property
    def text(self) -> str:
        return json.dumps(self.row, ensure_ascii=False, default=repr)


class SqlTransaction:
    """The part of a transaction that a table needs. `database.Transaction` adds the tables."""

    def __init__(self, db: Connection, now: float, read_only: bool) -> None:
        self._db = db
        self.now, self.is_read_only = now, read_only
        self.marks = Marks(self)
        self.damaged_events: dict[int, DamagedRowError] = {}  # by id; set aside before the commit

    async def execute(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        return await self._db.rows(sql, parameters)


class Marks:
    """Named numbers that outlast a restart, such as a cursor or when periodic work last ran."""

    def __init__(self, tx: SqlTransaction) -> None:
        self._tx = tx

    async def get(self, name: str) -> float:
        """Returns 0 for a mark that was never set."""
        rows = await self._tx.execute("SELECT value FROM marks WHERE id = ?", name)
        return rows[0]["value"] if rows else 0

    async def set(self, name: str, value: float) -> None:
        await self._tx.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", name, value)

    async def advance(self, name: str, value: float) -> None:
        """Set the mark, unless that would lower it."""
        if_higher = "ON CONFLICT (id) DO UPDATE SET value = ?2 WHERE value < ?2"
        await self._tx.execute(f"INSERT INTO marks VALUES (?1, ?2) {if_higher}", name, value)

    async def set_once(self, name: str) -> bool:
        """Set the mark to 1. Returns whether it was unset, so that a warning is given only once."""
        if is_new := not await self.get(name):
            await self.set(name, 1)
        return is_new

    async def last_periodic_run(self) -> float:
        """When periodic work last ran, which is within a minute of when the bot last ran."""
        rows = await self._tx.execute("SELECT max(value) FROM marks WHERE id LIKE 'job:%'")
        return float(rows[0][0] or 0)


def _from_json(text: bytes) -> object:
    """Broken JSON stays as it is, so that its row fails to decode, and not the whole query."""
    try:
        return json.loads(text)
    except ValueError:
        return text


sqlite3.register_converter("JSON", _from_json)
for _nested in (dict, list):
    sqlite3.register_adapter(_nested, lambda value: json.dumps(value, ensure_ascii=False))


class Table(Generic[R]):
    name: ClassVar[str]
    record: ClassVar[type[Any]]

    def __init__(self, tx: SqlTransaction) -> None:
        self._tx = tx

    async def find(self, key: int | str) -> R | None:
        return await self._first("WHERE id = ?", key)

    async def get(self, key: int | str) -> R:
        found = await self.find(key)
        assert found is not None, f"no {key} in {self.name}"
        return found

    async def put(self, record: R) -> R:
        """Insert or overwrite. A record whose id is 0 comes back with a new one."""
        values = stored.dump(record)
        values["id"] = values["id"] or await self._new_id()
        names = ", ".join(f'"{name}"' for name in values)
        slots = ", ".join("?" * len(values))
        sql = (
            f"INSERT INTO {self.name} ({names}) VALUES ({slots}) "
            f"ON CONFLICT (id) DO UPDATE SET ({names}) = ({slots}) RETURNING id"
        )
        [row] = await self._tx.execute(sql, *values.values(), *values.values())
        return replace(record, id=row["id"])

    async def update(self, record: R, **changes: object) -> R:
        """Write these fields alone, so that a stale copy cannot undo another's work."""
        record = replace(record, **changes)
        values = stored.dump(record, {"id", *changes})
        key = values.pop("id")
        setting = ", ".join(f'"{name}" = ?' for name in values)
        sql = f"UPDATE {self.name} SET {setting} WHERE id = ?"
        await self._tx.execute(sql, *values.values(), key)
        return record

    async def delete(self, key: int | str) -> None:
        await self._tx.execute(f"DELETE FROM {self.name} WHERE id = ?", key)

    async def _all(self, clause: str, *parameters: object) -> list[R]:
        rows = await self._tx.execute(f"SELECT * FROM {self.name} {clause}", *parameters)
        records = []
        for row in map(dict, rows):
            try:
                records.append(stored.load(self.record, row))
            except (ValueError, LookupError, TypeError) as error:
                damaged = DamagedRowError(self.name, row, str(error))
                if await self._is_skipped(damaged):
                    continue
                if self.name != "events":  # every reader of events copes with a missing one
                    raise damaged from None
                self._tx.damaged_events[row["id"]] = damaged
        return records

    async def _is_skipped(self, damaged: DamagedRowError) -> bool:
        """Whether to skip a damaged row: it was set aside before, or we cannot write."""
        sql = "SELECT 1 FROM damaged_rows WHERE source = ? AND row = ?"
        return self._tx.is_read_only or bool(await self._tx.execute(sql, self.name, damaged.text))

    async def _new_id(self) -> int | None:
        """The next id from a mark, which is set by a restore. None lets SQLite choose."""
        if number := int(await self._tx.marks.get(f"next_id:{self.name}")):
            await self._tx.marks.set(f"next_id:{self.name}", number + 1)
        return number or None

    async def _first(self, clause: str, *parameters: object) -> R | None:
        return next(iter(await self._all(f"{clause} LIMIT 1", *parameters)), None)
