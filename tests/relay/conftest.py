"""The one way in which these tests reach a host, so that every kind of host takes them all."""

import sys
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

import pytest

from relay.local import LocalHost, Machine
from relay.runs import Ended, Prompt, RunSpec, Started
from tests.remote.server import temporal  # noqa: F401
from tests.rig import CLAUDE

HOSTS = ["local", pytest.param("temporal", marks=pytest.mark.temporal)]

FAKE = """\
import json, os, signal, sys, time
if "--version" in sys.argv:
    sys.exit(print({version!r}))
def say(**message):
    print(json.dumps(message, ensure_ascii=False), flush=True)
def begin():
    say(type="system", subtype="init", session_id="fake-session")
def result(text, **more):
    say(type="result", subtype="success", result=text, **{{"is_error": False, **more}})
"""


@dataclass
class Record:
    events: list = field(default_factory=list)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def outcome(self):
        assert self.of(Ended) == self.events[-1:]
        return self.events[-1].outcome

    @property
    def session(self):
        return self.of(Started)[0].session


class Site:
    """A machine with a project, a scripted model, and a host on it."""

    def __init__(self, user, open_host, stack):
        self.world, self.agent, self.project = user.world, user.agent, user.project
        self.git, self.commit = user.git, user.commit
        self._open_host, self._stack = open_host, stack
        root, env = user.world.root, user.world.env()
        self.machine = Machine(
            root / "processes", root / "data", env, str(CLAUDE), (self.world.work,)
        )

    async def close(self):
        await self._stack.aclose()

    async def reopen(self, env=None, **changes):
        await self.close()
        self.machine = replace(self.machine, environ=self.world.env(env), **changes)
        self.host = await self._stack.enter_async_context(self._open_host(self.machine))

    async def fake(self, script, version="9.0.0 (Claude Code)"):
        """Put a few lines of Python in the place of `claude`."""
        program = self.world.root / "fake-claude"
        program.write_text(f"#!{sys.executable} -S\n{FAKE.format(version=version)}{script}\n")
        program.chmod(0o755)
        await self.reopen(claude=str(program))

    def spec(self, prompt, **more):
        prompt = Prompt(prompt) if isinstance(prompt, str) else prompt
        return RunSpec(str(self.project), prompt, **more)

    async def run(self, prompt, reply=lambda event: None, **more):
        """See a run through, sending back whatever `reply` returns for an event."""
        record = Record()
        async with self.host.run(self.spec(prompt, **more)) as run:
            async for event in run:
                record.events.append(event)
                if answer := reply(event):
                    await run.send(answer)
        return record

    @property
    def results(self):
        """What the model was told of each tool call in the latest conversation, in order."""
        return [
            str(block["content"])
            for message in self.agent.turns[-1].body["messages"]
            for block in message["content"]
            if isinstance(block, dict) and block["type"] == "tool_result"
        ]


@pytest.fixture(params=HOSTS)
def open_host(request):
    is_local = request.param == "local"
    return LocalHost.open if is_local else request.getfixturevalue("temporal").open_host


@pytest.fixture
async def site(open_host, user):  # in this order: `user` ends every process started after it
    async with AsyncExitStack() as stack:
        site = Site(user, open_host, stack)
        await site.reopen()
        yield site
