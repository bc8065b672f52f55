"""Keeps a dataclass in a table whose columns are its fields."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from router.records import adapter

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from router.store.database import Transaction

R = TypeVar("R", bound="DataclassInstance")

sqlite3.register_converter("JSON", json.loads)
for _nested in (dict, list):
    sqlite3.register_adapter(_nested, lambda value: json.dumps(value, ensure_ascii=False))


class Table(Generic[R]):
    name: ClassVar[str]
    record: ClassVar[type[Any]]

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx

    async def find(self, key: int | str) -> R | None:
        return await self._first("WHERE id = ?", key)

    async def get(self, key: int | str) -> R:
        found = await self.find(key)
        assert found is not None, f"no {key} in {self.name}"
        return found

    async def put(self, record: R) -> R:
        """Insert or overwrite. A record whose id is 0 comes back with a new one."""
        values = self._columns(record)
        values["id"] = values["id"] or None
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
        values = self._columns(record, {"id", *changes})
        key = values.pop("id")
        setting = ", ".join(f'"{name}" = ?' for name in values)
        sql = f"UPDATE {self.name} SET {setting} WHERE id = ?"
        await self._tx.execute(sql, *values.values(), key)
        return record

    async def delete(self, key: int | str) -> None:
        await self._tx.execute(f"DELETE FROM {self.name} WHERE id = ?", key)

    async def _all(self, clause: str, *parameters: object) -> list[R]:
        rows = await self._tx.execute(f"SELECT * FROM {self.name} {clause}", *parameters)
        return [adapter(self.record).validate_python(dict(row)) for row in rows]

    async def _first(self, clause: str, *parameters: object) -> R | None:
        return next(iter(await self._all(f"{clause} LIMIT 1", *parameters)), None)

    def _columns(self, record: R, only: set[str] | None = None) -> dict[str, Any]:
        values: dict[str, Any] = adapter(self.record).dump_python(record, mode="json", include=only)
        return values
