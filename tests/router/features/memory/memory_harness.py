"""A router with memory switched on, and the ways that these tests fill and read it."""

import json
import re

from bot.features import features
from relay import runs
from relay.masking import Mask
from router.model.settings import Settings
from tests.router.harness import add_stored_event

TOKEN = "the-bots-own-token"
SUNDAY_NIGHT = (2 * 24 + 1) * 3600  # from the fake clock's start, to 21:00 in Shanghai


def citing(spec):
    """A model that cites every record that it is shown, and echoes whatever is no reflection."""
    if not spec.bare:
        return [runs.Answered(f"re: {spec.prompt.text}")]
    return [runs.Answered("Because. " + "".join(re.findall(r"\[#\d+\]", spec.prompt.context[0])))]


class MemoryHarness:
    def __init__(self, harness, directory):
        self.harness, self.host, self.channel = harness, harness.host, harness.channel
        self.state = directory / "state"
        self.folder = self.state / "memories"
        self.folder.mkdir(parents=True)
        self.host.unscripted = citing
        harness.settings |= {"state_dir": self.state, "timezone": "Asia/Shanghai"}
        self.switch(memory=True)

    def switch(self, memory):
        """Switch the feature on or off, from the router's next start."""
        on = {"delivery": False, "rules": False, "observe": False, "memory": memory}
        self.harness.settings["features"] = on
        self.harness.features = features(Settings(**self.harness.settings), Mask([TOKEN]))[1:]

    def write(self, *entries, file="MEMORY.md"):
        (self.folder / file).write_text("\n§\n".join(entries), encoding="utf-8")

    def entries(self, file="MEMORY.md"):
        path = self.folder / file
        return path.read_text(encoding="utf-8").split("\n§\n") if path.exists() else []

    async def reply(self, text, place=None):
        """Send the text, and return the last notice that it causes."""
        place = place or self.channel
        assert await place.ask(text)
        return place.posts[-1].showing

    async def call(self, tool, request="work", **arguments):
        """What Claude is told when it calls one of the router's tools."""
        self.host.next_run(runs.ToolCalled("1", tool, json.dumps(arguments)), runs.Answered("ok"))
        await self.channel.say(request)
        return self.host.runs[-1].replies[0]

    async def add_events(self, *texts, kind="result", project="shop"):
        async with self.harness.store.transaction() as tx:
            for text in texts:
                await add_stored_event(tx, kind, text, project=project)

    async def found(self, words, place=None):
        notice = await self.reply(f"!search {words}", place)
        return [record.text for record in getattr(notice, "records", ())]

    async def refusals(self):
        sql = "SELECT data, text FROM events WHERE kind = 'memory_refused' ORDER BY id"
        return [(data["why"], data["by"], text) for data, text in await self.harness.rows(sql)]

    @property
    def reflections(self):
        return [run.spec for run in self.host.runs if run.spec.bare]

    @property
    def last_context(self):
        """What the latest reflection was given to read."""
        return self.reflections[-1].prompt.context[0]
