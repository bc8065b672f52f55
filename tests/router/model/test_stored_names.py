"""No renaming in the code can strand a stored row."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated

import pytest

from relay.stored_names import stored_as
from router.model import events, stored
from router.model.clock import SystemClock
from router.store.database import Store
from router.store.table import Table
from tests import stored_names
from tests.released.load import load


def test_every_name_that_was_ever_stored_is_still_read():
    # Keep the old name with `stored_as` or the class's tag, or migrate the rows and edit the list.
    assert stored_names.recorded() - stored_names.current() == set()


def test_every_stored_name_is_on_the_list():
    # Run `python -m tests.stored_names`.
    assert stored_names.current() - stored_names.recorded() == set()


def test_a_renamed_field_keeps_its_stored_name():
    @dataclass
    class Renamed:
        message: Annotated[str, stored_as("words")]

    assert stored.dump(Renamed("hello")) == {"words": "hello"}
    assert stored.load(Renamed, {"words": "hello"}) == Renamed("hello")


async def test_every_event_of_the_released_database_is_understood(user):
    load(user)
    opening = Store.open(user.state / "router.db", SystemClock())
    async with opening as store, store.transaction() as tx:
        records = await tx.events.after(0, 1000)
    assert len(records) > 80
    assert [record.tag for record in records if record.event == events.UnknownEvent()] == []


def row_counts(database):
    with closing(sqlite3.connect(database)) as db:
        names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for (name,) in names}


def test_the_released_database_has_rows_in_every_table_but_that_of_remote_runs(user):
    load(user)
    counts = row_counts(user.state / "router.db")
    assert [name for name, count in counts.items() if not count] == ["tethers"]


@pytest.mark.parametrize("database", ["router.sql", "backup.sql"])
async def test_every_row_of_the_released_database_is_kept_and_decoded(user, database):
    load(user, database)
    before = row_counts(user.state / "router.db")
    before["grants"] = before.pop("allowances")
    stored_names.current()  # which imports every table
    tables = [table for table in Table.__subclasses__() if table.name in before]

    opening = Store.open(user.state / "router.db", SystemClock())
    async with opening as store, store.transaction() as tx:
        decoded = {table.name: len(await table(tx)._all("")) for table in tables}

    assert decoded == {name: before[name] for name in decoded} and len(decoded) > 20
