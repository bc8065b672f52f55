"""Creates a backup, and detects that the database was replaced by one or by another older copy.

A backup is a copy of the database with two more tables, for the user's files and their origin.
"""

from __future__ import annotations

import json
import os
import sqlite3
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from relay import atomic
from relay.masking import HIDDEN, LearningMask, Mask
from router.store import feature_tables, schema
from router.store.recovery.commit_counter import COMMITS, CommitCounter

FOLDERS = ("rules", "checklists", "memories", "reflections")
CORRECTIONS = "errors.jsonl"
RESTORED = "restored"  # a mark: the database is an older one, and its work is not yet set aside


def create(database: Path, target: Path, secrets: Sequence[str]) -> None:
    """Write a backup with secrets masked, even while the bot runs. It appears only when whole."""
    scratch = database.with_name(f".backup-{os.getpid()}.db")
    try:
        schema.copy(database, scratch)
        with schema.storage_errors(scratch), closing(sqlite3.connect(scratch)) as db, db:
            db.execute("PRAGMA journal_mode = OFF")
            _mask_rows(db, LearningMask(secrets))
            if _has_table(db, "renames"):  # they are the live database's to finish
                db.execute("DELETE FROM renames")
            if not _has_table(db, "backup_files"):  # else it is a backup that was never started
                _pack(db, database.parent, Mask(secrets))
        schema.copy(scratch, target)  # without the free pages, which still hold what was masked
    finally:
        scratch.unlink(missing_ok=True)


def detect_restore(database: Path) -> None:
    """Before the store opens: if it is an older copy, mark it so, and unpack any files in it."""
    if not database.exists():
        return
    with schema.storage_errors(database), closing(sqlite3.connect(database)) as db, db:
        [(version,)] = db.execute("PRAGMA user_version")
        if not 0 < version <= len(schema.MIGRATIONS):
            return
        is_backup = _has_table(db, "backup_files")
        [(commits,)] = db.execute("SELECT ifnull(max(value), 0) FROM marks WHERE id = ?", [COMMITS])
        if is_backup or commits < CommitCounter(database.parent).commits():
            db.execute("INSERT OR REPLACE INTO marks VALUES (?, 1)", [RESTORED])
        if is_backup:
            _unpack(db, database.parent, commits)


def _pack(db: sqlite3.Connection, folder: Path, mask: Mask) -> None:
    db.execute("CREATE TABLE backup_origin (state_id TEXT NOT NULL, begun TEXT NOT NULL)")
    db.execute("INSERT INTO backup_origin VALUES (?, '[]')", [CommitCounter(folder).state_id()])
    db.execute("CREATE TABLE backup_files (path BLOB PRIMARY KEY, data BLOB NOT NULL)")
    for path in _files(folder):
        name, data = os.fsencode(path.relative_to(folder)), path.read_bytes()
        if mask(data) != data:  # in a rule's pattern, the usual brackets would match any text
            data = mask(data).replace(HIDDEN.encode(), b"REMOVED_SECRET")
        db.execute("REPLACE INTO backup_files VALUES (?, ?)", (mask(name), data))


def _files(folder: Path) -> Iterator[Path]:
    """The files to back up, without the index or hidden folders, which may hold credentials."""
    for pattern in ("*", "*/*"):
        for path in (found for name in FOLDERS for found in (folder / name).glob(pattern)):
            is_hidden = any(
                part.startswith(".") and part not in (".removed", ".expired")
                for part in path.relative_to(folder).parts
            )
            if path.is_file() and not is_hidden and path.name != "_index.md":
                yield path
    yield from folder.glob(CORRECTIONS)


def _unpack(db: sqlite3.Connection, folder: Path, commits: int) -> None:
    """Restore the files of lost folders. In a surviving one, a missing file was deleted."""
    [(origin, begun)] = db.execute("SELECT state_id, begun FROM backup_origin")
    # The count is one behind after a crash, and further behind in an old copy.
    counter = CommitCounter(folder)
    is_same = origin == counter.state_id() and counter.commits() + 1 >= commits
    lost = [name for name in (*FOLDERS, CORRECTIONS) if not (is_same and (folder / name).exists())]
    # Stored first, so that after a crash a half-filled folder is not taken for one that survived.
    lost = sorted({*lost, *json.loads(begun)})
    db.execute("UPDATE backup_origin SET begun = ?", [json.dumps(lost)])
    db.commit()
    for stored, data in db.execute("SELECT path, data FROM backup_files").fetchall():
        name = Path(os.fsdecode(stored))
        if name.parts[0] in lost and ".." not in name.parts and not os.path.lexists(folder / name):
            for parent in reversed(name.parents):
                (folder / parent).mkdir(mode=0o700, exist_ok=True)
            atomic.write(folder / name, data)
    db.execute("BEGIN")
    db.execute("DROP TABLE backup_files")
    db.execute("DROP TABLE backup_origin")


def _mask_rows(db: sqlite3.Connection, mask: Mask) -> None:
    def masked_file(fields: dict[str, object]) -> dict[str, object]:
        """A file that waits in the outbox."""
        if isinstance(encoded := fields.get("base64"), str):
            fields["base64"] = b64encode(mask(b64decode(encoded))).decode()
        return fields

    def masked_json(text: str) -> str:
        try:
            value, hidden = json.loads(text), mask(json.loads(text, object_hook=masked_file))
        except ValueError:
            return mask(text)
        return text if hidden == value else json.dumps(hidden, ensure_ascii=False)

    db.create_function("masked", 1, mask)
    db.create_function("masked_json", 1, masked_json)
    triggers = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
    for name, _ in triggers:  # they keep the events from being rewritten
        db.execute(f'DROP TRIGGER "{name}"')
    before = db.total_changes
    for table, column, kind in _columns(db):
        hidden = f'{"masked_json" if "JSON" in kind else "masked"}("{column}")'
        where = f'typeof("{column}") = \'text\' AND "{column}" != {hidden}'
        db.execute(f'UPDATE OR REPLACE "{table}" SET "{column}" = {hidden} WHERE {where}')
    if db.total_changes != before or feature_tables.has_deleted_words(db):
        feature_tables.empty_search_index(db)
    for _, sql in triggers:
        db.execute(sql)


def _columns(db: sqlite3.Connection) -> list[tuple[str, str, str]]:
    """Every column outside the search index, since SQLite lets a column of any type hold text."""
    return db.execute(
        "SELECT t.name, c.name, c.type FROM sqlite_master AS t, pragma_table_info(t.name) AS c "
        "WHERE t.type = 'table' AND t.sql NOT LIKE 'CREATE VIRTUAL %' "
        f"AND t.name NOT GLOB '{feature_tables.SEARCH_INDEX}_*' AND t.name NOT GLOB 'sqlite_*'"
    ).fetchall()


def _has_table(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchall())
