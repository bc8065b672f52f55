"""The database as a file."""

import sqlite3
from contextlib import closing

import pytest

from router.model.events import GatewayIdentified, ResultGiven
from router.model.records import IllegalMoveError, TaskState
from router.store import schema
from router.store.database import Store
from router.store.schema import StorageError
from tests.router.fakes import FakeClock

CURRENT = len(schema.MIGRATIONS)


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchone()[0]


async def touch(path):
    async with Store.open(path, FakeClock()) as store, store.transaction() as tx:
        await tx.events.add(GatewayIdentified())


@pytest.fixture
async def path(tmp_path):
    await touch(tmp_path / "a b?.db")
    return tmp_path / "a b?.db"


def add_migration(monkeypatch, path, sql):
    (file := path.with_name("next.sql")).write_text(sql)
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, file])


async def test_a_migration_is_preceded_by_a_private_backup(path, monkeypatch):
    add_migration(monkeypatch, path, "CREATE TABLE extra (id);")
    await touch(path)
    [backup] = path.parent.glob("*.bak")
    assert [query(f, "PRAGMA user_version") for f in (backup, path)] == [CURRENT, CURRENT + 1]
    assert [query(f, "SELECT count(*) FROM events") for f in (backup, path)] == [1, 2]
    assert {f.stat().st_mode & 0o777 for f in (backup, path)} == {0o600}
    assert query(path, "PRAGMA journal_mode") == "wal"


async def test_a_migration_that_fails_changes_nothing(path, monkeypatch):
    add_migration(monkeypatch, path, "DROP TABLE marks; SELECT nonsense;")
    with pytest.raises(sqlite3.OperationalError):
        await touch(path)
    assert query(path, "PRAGMA user_version") == CURRENT
    assert query(path, "SELECT count(*) FROM marks") == 0


async def test_a_newer_or_damaged_file_is_refused_untouched(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")
    for content, mend in ((path.read_bytes(), "Upgrade"), (b"rubbish" * 999, "backup")):
        path.write_bytes(content)
        with pytest.raises(StorageError, match=mend):
            await touch(path)
        assert path.read_bytes() == content


async def test_a_full_disk_is_named_and_leaves_no_half_of_a_transaction(path):
    async with Store.open(path, FakeClock()) as store:
        with pytest.raises(StorageError, match="disk space"):
            async with store.transaction() as tx:
                await tx.execute("PRAGMA max_page_count = 1")
                await tx.events.add(ResultGiven("small"))
                await tx.events.add(ResultGiven("x" * 100_000))
    assert query(path, "SELECT count(*) FROM events") == 1


async def test_history_cannot_be_rewritten(harness, thread):
    await thread.say("one")
    for sql in ("UPDATE events SET text = ''", "DELETE FROM events"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            await harness.rows(sql)
    said = await harness.rows(
        "SELECT project, text FROM events WHERE kind IN ('request', 'result')"
    )
    assert sorted(said) == [("shop", "one"), ("shop", "re: one")]
    with pytest.raises(IllegalMoveError):
        async with harness.store.transaction() as tx:
            await tx.tasks.move(await tx.tasks.get(1), TaskState.QUEUED)
