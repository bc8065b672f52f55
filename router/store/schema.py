"""The database as a file: opening, checking, migrating and copying it."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import aiosqlite
import anyio

from relay import atomic

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("[0-9][0-9][0-9]_*.sql"))

OLDEST_SQLITE = (3, 35)  # for RETURNING, and for ON CONFLICT with no target
_FTS5_AND_JSON = (
    "CREATE VIRTUAL TABLE trial USING fts5(words)",
    "SELECT json_extract('[1]', '$[0]')",
)
# The cache, in KiB, is a quarter of the default: the system caches the file as well.
_PRAGMAS = ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "cache_size = -512")

_FULL = "Free some disk space, then start again. Nothing that was stored is lost."
_DAMAGED = "The file is damaged. Move it aside, put a backup in its place, and start again."
_LOCKED_OUT = "Check that you own the file and its directory, and that the disk is writable."
_FIXES = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: f"The disk may be full or failing. {_FULL}",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_CANTOPEN: _LOCKED_OUT,
    sqlite3.SQLITE_READONLY: _LOCKED_OUT,
    sqlite3.SQLITE_BUSY: "Close the other program that is writing to it, then start again.",
}


class StorageError(BaseException):
    """The database cannot be used. It is no `Exception`, so no task's handler catches it."""


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    """Turn a disk or SQLite failure into a `StorageError` that says how to fix it."""
    try:
        yield
    except sqlite3.Error as error:
        if fix := _FIXES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF):
            raise StorageError(f"{path}: {error}. {fix}") from error
        raise
    except OSError as error:
        raise StorageError(f"{error.filename or path}: {error.strerror}. {_LOCKED_OUT}") from error


def sqlite_version() -> str:
    return ".".join(map(str, sqlite3.sqlite_version_info))


def is_sqlite_usable() -> bool:
    """Whether Python's SQLite is new enough, and has FTS5 and JSON."""
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            for statement in _FTS5_AND_JSON:
                db.execute(statement)
        except sqlite3.OperationalError:
            return False
    return sqlite3.sqlite_version_info >= OLDEST_SQLITE


class Connection(aiosqlite.Connection):
    """An aiosqlite connection that can also run quick statements on the caller's thread."""

    def __init__(self, direct: sqlite3.Connection) -> None:
        super().__init__(lambda: direct, iter_chunk_size=64)
        self._direct = direct

    async def rows(self, sql: str, parameters: tuple[object, ...]) -> list[sqlite3.Row]:
        """Run a statement, on aiosqlite's thread only if it may have to wait for the file's lock.

        Changing threads costs ten times as much as a query, and every worker queries after every
        commit. `Store`'s lock keeps the two threads from using the connection at once.
        """
        if self.in_transaction or sql.lstrip().startswith(("SELECT", "WITH")):
            return self._direct.execute(sql, parameters).fetchall()
        return list(await self.execute_fetchall(sql, parameters))


async def connect(path: Path, read_only: bool) -> Connection:
    if not read_only:
        path.touch(mode=0o600)  # SQLite gives its side files the same mode
    uri = f"{path.as_uri()}?mode={'ro' if read_only else 'rw'}"
    direct = sqlite3.connect(
        uri,
        uri=True,
        detect_types=sqlite3.PARSE_DECLTYPES,
        check_same_thread=False,
        cached_statements=512,
    )
    db = Connection(direct)
    await db
    db.row_factory = sqlite3.Row
    # Otherwise one damaged cell would fail every query that meets it.
    db.text_factory = partial(str, encoding="utf-8", errors="replace")
    return db


async def migrate(db: aiosqlite.Connection, path: Path) -> None:
    """Back the database up, then apply each missing migration in its own transaction."""
    version = await _version(db, path)
    for pragma in _PRAGMAS:
        await db.execute_fetchall(f"PRAGMA {pragma}")
    if 0 < version < len(MIGRATIONS):
        await anyio.to_thread.run_sync(copy, path, path.with_name(f"{path.name}.v{version}.bak"))
    for number, file in enumerate(MIGRATIONS[version:], version + 1):
        script = file.read_text(encoding="utf-8")
        await db.executescript(f"BEGIN; {script}\nPRAGMA user_version = {number}; COMMIT;")


async def require_current(db: aiosqlite.Connection, path: Path) -> None:
    if await _version(db, path) < len(MIGRATIONS):
        raise StorageError(
            f"{path} has an older format. Start the bot once to bring it up to date."
        )


async def _version(db: aiosqlite.Connection, path: Path) -> int:
    [(version,)] = await db.execute_fetchall("PRAGMA user_version")
    if version > len(MIGRATIONS):
        raise StorageError(
            f"{path} has format {version}, and this release reads up to {len(MIGRATIONS)}. "
            "Upgrade hermes-router, or put back the .bak file that is beside it."
        )
    return int(version)


def copy(path: Path, target: Path) -> None:
    """Make a consistent copy, even while the bot writes. `target` appears only when complete."""
    with storage_errors(path), _reading(path) as source, atomic.replacing(target) as draft:
        source.execute("VACUUM INTO ?", (str(draft),))


def verify(path: Path) -> None:
    """Read every page, and raise `StorageError` if one is damaged."""
    with storage_errors(path), _reading(path) as db:
        [verdict] = db.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise StorageError(f"{path}: {verdict}. {_DAMAGED}")


def _reading(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True))
