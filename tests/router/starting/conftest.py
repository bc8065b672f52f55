"""The router on real directories and real git, with one project called `shop`."""

import os
import subprocess

import pytest

from relay.local import Machine
from tests.router.harness import ChatPlace, RouterHarness


class Disk:
    def __init__(self, top):
        self.top, self.root, self.home = top, top / "projects", top / "home"
        self.home.mkdir(exist_ok=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1"}
        self.shop = self.repository(self.root / "shop", "a.txt", "b.txt", "packages/web/app.js")

    def git(self, cwd, *arguments):
        return subprocess.check_output(
            ["git", *arguments], cwd=cwd, env=self.env, text=True
        ).strip()

    def repository(self, path, *files):
        for name in files:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text("first\n")
        self.git(path, "init", "--quiet", "--initial-branch=main")
        self.git(path, "add", ".")
        self.git(path, "commit", "--quiet", "-m", "Begin")
        return path

    def projects(self):
        return sorted(entry.name for entry in self.root.iterdir())


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path.resolve())


@pytest.fixture
async def harness(disk):
    harness = RouterHarness(disk.top)
    harness.machine = Machine(
        disk.top / "run", disk.top / "data", disk.env, project_roots=(disk.root,)
    )
    await harness.start()
    await harness.channel.say("bind project shop")
    yield harness
    await harness.stop()


@pytest.fixture
def unbound(harness):
    return ChatPlace(harness, 2, channel=2)
