"""Everyday work on a large history, and on a tenth of it: `python -m benchmarks.scale`."""

import asyncio
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from benchmarks.in_process import start_router
from benchmarks.table import Table, ms
from router.api import events
from router.features.delivery import post_task
from router.features.delivery.store import Deliveries
from router.features.memory import history, search_terms
from router.features.observe import rollup
from tests.bot.web.site import serving
from tests.router.harness import DAY

PROJECTS, ROUNDS = (10, 100), 21
ITERATIONS = 100  # per project
EVENTS, TURNS = 100, 15  # per iteration
PER_DAY, ACTIVE_DAYS, COUNTED_DAYS = 10, 3, 30
REQUEST = (
    "修复登录. When the password is wrong, the form should keep what was typed and say so in plain "
    "words. Add a test for it, and check that the error is still shown on a narrow screen."
)


async def copy(tx, table, count, where, **changed):
    """`count` copies of some rows, with columns changed by expressions of the copy's number n."""
    columns = [row["name"] for row in await tx.execute(f"PRAGMA table_info({table})")]
    values = ", ".join(str(({"id": "NULL"} | changed).get(c, f'"{c}"')) for c in columns)
    numbers = f"WITH RECURSIVE ns (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM ns LIMIT {count})"
    rows = f"(SELECT * FROM {table} WHERE {where})"
    await tx.execute(f"INSERT INTO {table} {numbers} SELECT {values} FROM ns CROSS JOIN {rows}")


async def index_copies(tx, projects):
    """Index each copy of an event under its original's words, as the router would in minutes."""
    names = ["shop", *(f"project{n}" for n in range(1, projects))]
    await tx.execute(
        """
        WITH originals AS MATERIALIZED (
            SELECT DISTINCT kind, text, words FROM records JOIN events ON id = records.rowid
        ), projects AS MATERIALIZED (SELECT key AS project, value FROM json_each(?))
        INSERT INTO records (rowid, project, words)
        SELECT id, value, words
        FROM events CROSS JOIN originals USING (kind, text) CROSS JOIN projects USING (project)
        WHERE lane >= 1000 ORDER BY id
        """,
        {name: search_terms.project_word(name) for name in names},
    )


async def fill(harness, projects):
    """Play one iteration, and copy it into the past, at the same pace for every size."""
    harness.conversation = harness.thread("login")
    for turn in range(TURNS):
        await harness.conversation.say(f"request {turn}: {REQUEST}")
    await history.index(harness.router.app)
    lanes, now = projects * ITERATIONS, harness.clock.now()
    at, lane = f"{now} - ({lanes} - n) * {DAY / PER_DAY}", "1000 + n"
    is_recent = f"n > {lanes - PER_DAY * ACTIVE_DAYS}"
    # The same number of projects is active at every size.
    number = f"(n % iif({is_recent}, {PROJECTS[0]}, {projects}))"
    project = f"iif({number}, 'project' || {number}, 'shop')"
    state, name = f"iif({is_recent}, 'active', 'archived')", "name || '-' || n"
    place, task = "100000 + n", f"1000 + n * {TURNS}"
    async with harness.store.transaction() as tx:
        [(last,)] = await tx.execute("SELECT max(id) FROM events")
        past = {"project": project, "state": state, "name": name, "active_at": at, "place": place}
        await copy(tx, "lanes", lanes, "name != ''", id=lane, session="NULL", **past)
        await copy(
            tx, "bindings", projects - 1, "true", id="10 + n", project="'project' || (n + 1)"
        )
        await copy(tx, "threads", lanes, "true", id=place, lane=lane)
        await copy(tx, "inbox", lanes, f"place = {harness.conversation.id}", place=place)
        await copy(tx, "tasks", lanes, "true", id=f"{task} + id", lane=lane, place=place)
        its = f"lane IS NOT NULL AND id <= {last} ORDER BY id LIMIT {EVENTS}"
        await copy(
            tx, "events", lanes, its, at=at, project=project, lane=lane, task=f"{task} + task"
        )
        for waiting in await tx.lanes.active_iterations("shop"):
            await Deliveries(tx).of(waiting.id)
            await tx.events.add(events.WorkDelivered("done", "T1"), waiting)
        [(last,)] = await tx.execute("SELECT max(id) FROM events")
        await index_copies(tx, projects)
        await tx.marks.advance(history.CURSOR, last)
        await tx.events.add(events.ResultGiven("a zeppelin"), await tx.lanes.get(1000))
        await tx.marks.advance(post_task.CURSOR, last)
        await tx.marks.advance(rollup.CURSOR, last - COUNTED_DAYS * PER_DAY * EVENTS)
    await rollup.roll_up(harness.router.app)
    await history.index(harness.router.app)
    counts = (
        f"(SELECT count(*) FROM {table})" for table in ("bindings", "lanes", "tasks", "events")
    )
    [sizes] = await harness.rows(f"SELECT {', '.join(counts)}")
    print("{:,} projects, {:,} iterations and chats, {:,} tasks, {:,} events".format(*sizes))


def periodic(name):
    async def run(harness):
        app = harness.router.app
        await next(
            j for feature in harness.router.features for j in feature.periodic if j.name == name
        ).run(app)
        await harness.until_idle()

    return run


def page(path, shows, **query):
    async def read(harness):
        assert shows in await harness.site.text(f"{path}?{urlencode(query)}")

    return read


WORK = {
    "Routing a message, to its answer": lambda harness: harness.conversation.say("go on"),
    "`列出迭代`": lambda harness: harness.channel.say("列出迭代"),
    "`待办`": lambda harness: harness.channel.say("待办"),
    "Sweep: lifetimes": periodic("lifetimes"),
    "Sweep: the observer's round": periodic("observe.round"),
    "Sweep: the roll-up": periodic("observe.roll_up"),
    "Sweep: the daily overview": periodic("observe.daily"),
    "Workbench: front page": lambda harness: harness.site.text("/"),
    "Workbench: all iterations": lambda harness: harness.site.text("/iterations"),
    "Workbench: one project": page("/iterations", "-login", project="shop"),
    "Workbench: one state": page("/iterations", "-login", state="archived"),
    "Workbench: search, a common word": page("/iterations", "<mark>", q="words"),
    "Workbench: search, a rare word": page("/iterations", "<mark>", q="zeppelin"),
    "Workbench: search, in Chinese": page("/iterations", "<mark>", q="修复登录"),
    "Workbench: search, one Chinese character": page("/iterations", "<mark>", q="登"),
    "Workbench: search, in one project": page("/iterations", "<mark>", q="words", project="shop"),
    "Workbench: search, with no hit": page("/iterations", "Nothing", q="unicorn"),
    "Workbench: one iteration": lambda harness: harness.site.text("/iterations/1500"),
    "Workbench: `/metrics`": lambda harness: harness.site.text("/metrics"),
}


async def compare(table, name, work, harnesses):
    times = {harness: [] for harness in harnesses}
    for harness in harnesses * ROUNDS:
        began = time.perf_counter()
        await work(harness)
        times[harness].append(time.perf_counter() - began)
    small, large = map(median, times.values())
    table.row(name, ms(small), ms(large), f"{large / small:.2f} ×", "2 ×", met=large <= 2 * small)


async def main(root):
    harnesses = []
    for projects in PROJECTS:
        harnesses.append(
            harness := await start_router(root / str(projects), observe={"keep_for": "9999d"})
        )
        await fill(harness, projects)
    print()
    table = Table("Work", "A tenth", "Full size", "Ratio", "Goal")
    async with AsyncExitStack() as stack:
        for harness in harnesses:
            harness.site = await stack.enter_async_context(serving(harness))
        for name, work in WORK.items():
            await compare(table, name, work, harnesses)
    await compare(table, "Stopping and starting", lambda harness: harness.restart(), harnesses)
    for harness in harnesses:
        await harness.stop()
    return table.has_miss


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(asyncio.run(main(Path(folder))))
