import json
import logging

import pytest

from relay import runs
from relay.agents.claude import wire
from relay.host import HostError
from router.features.rules import notices
from router.features.rules.feature import feature
from router.features.rules.importing import scanning
from router.features.rules.library import Library
from tests.router.harness import RouterHarness


class RulesHarness:
    """A thread of a router that has the rules, and an agent that does as the test says."""

    def __init__(self, harness, root):
        self.harness, self.root, self.thread = harness, root, harness.thread()
        self.files = {}  # the project's

    async def get_file(self, workspace, path, limit):
        if path not in self.files:
            raise HostError(path)
        return self.files[path].encode()

    async def say(self, text, **more):
        """Send the text, and return the last notice in the thread."""
        await self.thread.say(text, **more)
        return self.thread.posts[-1].notice

    async def rule(self, name="r1"):
        return (await self.say(f"!rules {name}")).rule

    async def task(self, *steps, thread=None):
        """Run a task of these steps, and return the router's replies. A string is a command."""
        steps = [self.call("Bash", command=s) if isinstance(s, str) else s for s in steps]
        self.harness.host.next_run(*steps, runs.Answered("done"))
        await (thread or self.thread).say("go")
        return self.harness.host.runs[-1].replies

    async def correct(self, text="never use npm", thread=None, **more):
        call = runs.ToolCalled("id", "propose_rule", json.dumps({"text": text} | more))
        return (await self.task(call, thread=thread))[0]

    async def press(self, kind, verb):
        [action] = (a for a in self.thread.last(kind).actions if a.verb == f"rule_{verb}")
        return await self.thread.press(action)

    async def judge(self, verb, times=1):
        for _ in range(times):
            await self.task("npm i")
            await self.press(notices.RuleHit, verb)
        return (await self.rule()).level

    def write(self, name, text):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def on_disk(self, name="r1"):
        (library := Library(self.root)).refresh()
        return library.rules[name]

    @staticmethod
    def call(tool, **arguments):
        return wire.pending_call("id", {"tool_name": tool, "tool_input": arguments, "cwd": ""})


@pytest.fixture
async def rules(tmp_path, caplog, monkeypatch):
    harness = RouterHarness(tmp_path)
    monkeypatch.setattr(scanning, "_read", harness._track(scanning._read))  # it uses a thread
    harness.settings |= {"state_dir": tmp_path, "rules": {"scan": [tmp_path / "notes"]}}
    harness.features = [feature(Library(tmp_path))]
    await harness.start()
    await harness.channel.say("bind project shop")
    rules = RulesHarness(harness, tmp_path)
    harness.host.machine.get_file = rules.get_file
    yield rules
    await harness.stop()
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
