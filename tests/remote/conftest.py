"""A bot with no projects of its own, and workers with homes of their own."""

import signal

import anyio
import pytest

from tests.remote.server import (
    SECRET,
    Temporal,
    temporal,  # noqa: F401
)
from tests.rig import CLAUDE
from tests.rig.world import Bot
from tests.user import toml


class Worker:
    """A machine with one project, which is named after it and has a channel."""

    def __init__(self, user, server, name):
        self.user, self.name, self.key = user, name, f"provider-key-of-{name}"
        self.home = user.world.root / f"machine-{name}"
        (self.home / "projects").mkdir(parents=True)
        self.project = user.add_project(f"on-{name}").rename(self.home / f"projects/on-{name}")
        self.channel = user.discord.add_channel(name)
        self.config = config = self.home / "config.toml"
        link = {"address": server.address, "secret": SECRET}
        settings = {"temporal": link, "claude": {"command": CLAUDE}}
        config.write_text(toml(settings | {"review": user.config["review"]}))
        argv = [user.program, "worker", "--name", name, "--config", str(config)]
        keys = {"MODEL_KEY": self.key, "SPARE_KEY": f"spare-key-of-{name}"}
        env = user.world.env({"HOME": str(self.home), **keys})
        self.process = Bot(argv, env, self.home, self.home / "worker.log", user.discord)

    async def bind(self):
        await self.user.say(self.channel, f"绑定项目 on-{self.name}", "📌")

    def thread(self, title="login"):
        return self.user.discord.open_thread(self.channel, title)

    @property
    def worktree(self):
        return next(self.home.glob(".local/share/hermes-router/*/worktrees/*login"))


class Fleet:
    def __init__(self, user):
        self.user, self.server = user, Temporal(user.world.root)
        self.workers = [Worker(user, self.server, name) for name in ("home", "rented")]

    async def start(self, timeout, *, spare=(), checks=(), **settings):
        self.server.launch()
        for worker in self.workers:
            worker.process.launch()
        await self.server.ready()
        for worker in self.workers:
            await (await self.server.link(worker.name)).host(wait=True).projects()
        model = {"name": "model", "base_url": self.user.world.model.url, "api_key_env": "MODEL_KEY"}
        await self.user.start(
            bind=False,
            providers=[model, *spare],
            temporal={"address": self.server.address, "secret": SECRET, "timeout": timeout},
            projects={
                f"on-{w.name}": {"host": w.name, "smoke_check": "test -e login.py", **dict(checks)}
                for w in self.workers
            },
            **settings,
        )

    async def carried(self, worker, text):
        """Wait until this text has crossed the link, and return all that has, decrypted."""
        with anyio.fail_after(60):
            while text not in (found := await self.server.decrypted(worker.name)):
                await anyio.sleep(0.2)
        return found

    def history(self):
        """All that the server has committed. Its passing journal holds only old pages."""
        return (self.server.home / "temporal.db").read_bytes()


@pytest.fixture
async def fleet(user):
    yield (fleet := Fleet(user))
    for worker in fleet.workers:
        if worker.process.running:
            await worker.process.kill(signal.SIGTERM)
            assert worker.process.process.returncode == 0
        assert "Traceback" not in worker.process.log.read_text()
    assert "Traceback" not in user.log()
