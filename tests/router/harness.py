"""The real router on a real SQLite file, in process. Each action waits until the router is idle."""

import asyncio
import sqlite3
from contextlib import AsyncExitStack, closing
from functools import cache

import anyio

from relay import runs
from relay.local import LocalHost
from router.commands.builtin import builtin
from router.model.messages import Action, Attachment, Incoming, Press
from router.model.notices import Progress
from router.model.records import EventRecord
from router.model.settings import Settings
from router.router import Router
from router.runtime.context import AppContext
from router.store import schema
from router.store.database import Store
from tests.router.fakes import USER, FakeClock, RecordingSurface, ScriptedHost

CHANNEL = 1
MINUTE, HOUR, DAY = 60, 3600, 86400
QUOTA = runs.ProviderDown(runs.OutageKind.QUOTA, "reached your 5-hour usage limit")
COMMAND = runs.Approval("Bash", "rm -r build", "/work", ("Bash(rm *)",))


@cache
def _empty_database():
    """Made once, since migrating is most of what a start costs."""
    with closing(sqlite3.connect(":memory:")) as db:
        for file in schema.MIGRATIONS:
            db.executescript(file.read_text(encoding="utf-8"))
        db.execute(f"PRAGMA user_version = {len(schema.MIGRATIONS)}")
        return db.serialize()


def asking(*questions, multi_select=False):
    options = tuple(runs.Option(label, f"{label}'s impact") for label in ("A", "B", "C"))
    return runs.Asked(tuple(runs.Clarification(q, "", options, multi_select) for q in questions))


def kinds(notices):
    """Such as `["BindingReceipt.new", "Answer"]`."""
    return [type(n).__name__ + (f".{n.why}" if hasattr(n, "why") else "") for n in notices]


async def add_stored_event(tx, tag, text, project="shop", lane=None):
    """An event with this tag and text, and whatever else its class needs."""
    fields = dict.fromkeys(("verdict", "tier", "by", "why", "commit", "project"), "user")
    await tx.events.put(EventRecord(tx.now, tag, project, lane, None, text, {} if lane else fields))


class ChatPlace:
    """A channel or a thread, as its user sees it."""

    def __init__(self, harness, place, channel=CHANNEL, title=""):
        self._harness, self.id, self.channel, self.title = harness, place, channel, title
        self.posts = harness.surface.posts[place]
        self._read = 0

    def message(self, text, age=0, **more):
        harness = self._harness
        where, sent_at = (self.id, self.channel), harness.clock.now() - age
        return Incoming(next(harness.surface.ids), *where, USER, text, sent_at, self.title, **more)

    async def say(self, text, **more):
        self._harness.surface.archived.discard(self.id)
        await self._harness.receive(message := self.message(text, **more))
        return message

    async def ask(self, text, **more):
        """Say it, and return the kinds of notice that come of it."""
        self.unread()
        await self.say(text, **more)
        return self.unread()

    async def amend(self, message, text):
        await self._harness.router.amend(self.id, message.id, text)
        await self._harness.until_idle()

    async def press(self, action, *choices, text=""):
        reply = await self._harness.router.press(self.pressing(action, *choices, text=text))
        await self._harness.until_idle()
        return reply

    def pressing(self, action, *choices, text=""):
        where = {
            "id": next(self._harness.surface.ids),
            "channel": self.channel,
            "title": self.title,
        }
        return Press(action, self.id, USER, choices, text, **where)

    async def choose(self, asked, *choices, text=""):
        return await self.press(Action("choose", asked.question, asked.index), *choices, text=text)

    def unread(self):
        """The kinds of notice posted since the last look, but for status and removed messages."""
        new, self._read = self.posts[self._read :], len(self.posts)
        standing = (post.notice for post in new if not post.is_removed)
        return kinds(notice for notice in standing if not isinstance(notice, Progress))

    def all(self, kind):
        """The messages that were posted as this kind, as they show now."""
        return [post.showing for post in self.posts if isinstance(post.notice, kind)]

    def last(self, kind):
        return self.all(kind)[-1]


class RouterHarness:
    def __init__(self, directory):
        self.database = directory / "router.db"
        self.clock, self.surface = FakeClock(), RecordingSurface()
        self.host = ScriptedHost(self._track)
        self.channel = ChatPlace(self, CHANNEL)
        # These three apply from the next start.
        self.settings = {"timezone": "UTC"}
        self.features = []
        self.machine = None  # a `relay.local.Machine`, for real files and real git
        self._calls = set()

    async def start(self):
        if not self.database.exists():
            self.database.write_bytes(_empty_database())
        ready = asyncio.Event()
        self._serving = asyncio.create_task(self._serve(ready))
        self._serving.add_done_callback(lambda _: ready.set())
        await ready.wait()
        await self.until_idle()

    async def stop(self):
        self._scope.cancel()
        await self._serving

    async def restart(self, *, crash=False, down_for=0, **settings):
        """After a crash, the file is as it was before the router could tidy up."""
        left = self.database.with_name("left.db")
        if crash:
            schema.copy(self.database, left)
        await self.stop()
        if crash:
            left.replace(self.database)
        self.clock.set(self.clock.now() + down_for)
        self.settings |= settings
        await self.start()

    def thread(self, title="login", place=None):
        return ChatPlace(self, place or next(self.surface.ids), title=title)

    def attachment(self, name, data=b"data", size=4):
        self.surface.files[key := next(self.surface.ids)] = data
        return Attachment(key, name, size, "", 0, 0)

    async def receive(self, *messages):
        await self.router.receive(*messages)
        await self.until_idle()

    async def continue_run(self, *steps, run=None):
        """Add steps to an open run, by default the latest."""
        (run or self.host.runs[-1]).add(*steps)
        await self.until_idle()

    async def wait(self, seconds):
        """Let time pass, stopping at every alarm. For days, `skip` is far cheaper."""
        end = self.clock.now() + seconds
        while self.clock.now() < end:
            self.clock.set(min([end, *self.clock.alarms.values()]))
            await self.until_idle()

    async def skip(self, seconds):
        """Move the clock forward in one jump, as for a laptop that sleeps."""
        self.clock.set(self.clock.now() + seconds)
        await self.until_idle()

    async def rows(self, sql, *parameters):
        async with self.store.transaction() as tx:
            return [tuple(row) for row in await tx.execute(sql, *parameters)]

    async def states(self):
        return [state for (state,) in await self.rows("SELECT state FROM tasks ORDER BY id")]

    async def until_idle(self):
        """Wait until only the test or the clock can make anything happen."""
        # asyncio has no public way to ask whether anything else is ready to run.
        ready, lock = asyncio.get_running_loop()._ready, self.store._lock
        for _ in range(100_000):
            await asyncio.sleep(0)
            if self._serving.done():
                raise AssertionError("the router has ended") from self._serving.exception()
            if self._calls:
                await next(iter(self._calls)).wait()
            elif lock.locked():
                async with lock:
                    pass
            elif not ready:
                return
        raise AssertionError("the router is spinning")

    async def _serve(self, ready):
        settings = Settings.model_validate(self.settings)
        async with AsyncExitStack() as stack:
            self.store = await stack.enter_async_context(Store.open(self.database, self.clock))
            if self.machine:
                self.host.machine = await stack.enter_async_context(LocalHost.open(self.machine))
            features = [builtin(), *self.features]
            app = AppContext(settings, self.store, self.host, self.surface, self.clock)
            self.router = Router(app, features)
            with anyio.CancelScope() as self._scope:
                ready.set()
                await self.router.serve()

    def _track(self, function):
        """Wrap a function that may wait for a real process, so that `until_idle` waits for it."""

        async def tracked(*arguments):
            self._calls.add(done := asyncio.Event())
            try:
                return await function(*arguments)
            finally:
                self._calls.remove(done)
                done.set()

        return tracked
