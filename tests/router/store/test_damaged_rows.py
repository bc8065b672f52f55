"""A stored row that cannot be decoded is set aside and reported, and the rest goes on."""

import sqlite3
from contextlib import closing

import pytest

from router.model.notices import Answer
from router.model.surface import AwayError
from router.store.agenda.cards import OpenCard, OpenCards
from router.store.notices import RowSetAside
from tests.router.harness import HOUR, QUOTA

RUBBISH = [
    '{"kind": "FromTheFuture", "fields": {}}',
    '{"kind": "Answer"}',
    "[1]",
    "{cut off",
    b"\xff",
]


async def damage(harness, sql, value):
    await harness.stop()
    with closing(sqlite3.connect(harness.database)) as db, db:
        db.execute("DROP TRIGGER events_are_history")
        assert db.execute(sql, [value]).rowcount
    harness.surface.faults.clear()
    harness.clock.set(harness.clock.now() + HOUR)
    await harness.start()


@pytest.mark.parametrize("rubbish", RUBBISH)
async def test_the_notices_behind_a_damaged_one_go_out(harness, thread, rubbish):
    harness.surface.faults[thread.id] = AwayError()
    await thread.say("one")
    await damage(harness, "UPDATE outbox SET notice = ? WHERE notice LIKE '%Receipt%'", rubbish)
    assert thread.unread() == ["Answer", "RowSetAside"]
    assert await harness.rows("SELECT source FROM damaged_rows") == [("outbox",)]
    await harness.restart()
    assert thread.unread() == []


@pytest.mark.parametrize(
    "change",
    [
        "inbox SET state = 'pending', message = ? WHERE id = 2",
        "tasks SET request = ?",
        "tasks SET state = 'queued', told = ?, tool = CAST(x'ff' AS TEXT)",
        "breakers SET fault = ?",
        "lanes SET workspace = ? WHERE name != ''",
        "events SET data = ? WHERE kind = 'accepted'",
    ],
)
async def test_the_router_works_on_past_any_damaged_row(harness, host, thread, change):
    host.next_run(QUOTA)
    await thread.say("one")
    await damage(harness, f"UPDATE {change}", "{cut off")
    await thread.say("two")
    assert thread.last(Answer).text == "re: two"
    told = [*thread.all(RowSetAside), *harness.channel.all(RowSetAside)]
    assert [notice.table for notice in told] == [change.split()[0]]


async def test_nothing_is_left_waiting_in_a_damaged_lane(harness, thread):
    await thread.say("one")
    [(lane,)] = await harness.rows("SELECT lane FROM tasks")
    async with harness.store.transaction() as tx:
        await OpenCards(tx).put(OpenCard("card", "setup_failed", lane, thread.id, tx.now))
    await harness.rows("UPDATE turns SET state = 'undoing'")
    await harness.rows("INSERT INTO closings VALUES (?)", lane)
    await damage(harness, "UPDATE lanes SET workspace = ? WHERE name != ''", "{cut off")
    await thread.say("two")
    harness.channel.unread()

    assert await harness.channel.ask("待办") == ["AgendaShown"]
    assert await harness.rows("SELECT id FROM closings") == []
    assert await harness.rows("SELECT id FROM turns WHERE lane = ?", lane) == []
