"""What the migrations and the queries need of the SQLite that Python was built with."""

from __future__ import annotations

import sqlite3
from contextlib import closing

OLDEST = (3, 35)  # for RETURNING, and for ON CONFLICT with no target
_FTS5_AND_JSON = (
    "CREATE VIRTUAL TABLE trial USING fts5(words)",
    "SELECT json_extract('[1]', '$[0]')",
)


def sqlite_version() -> str:
    return ".".join(map(str, sqlite3.sqlite_version_info))


def is_sqlite_usable() -> bool:
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            for statement in _FTS5_AND_JSON:
                db.execute(statement)
        except sqlite3.OperationalError:
            return False
    return sqlite3.sqlite_version_info >= OLDEST
