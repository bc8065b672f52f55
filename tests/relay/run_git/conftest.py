"""An iteration's worktree on this machine, with real git and no agent."""

import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from relay import runs
from relay.local import LocalHost, Machine
from relay.run_git.files import git_environment
from relay.workspace import Workspace

NAME = "2026-08-28-denglu"
GIT_CONFIG = "[user]\nname = U\nemail = u@example.invalid\n[maintenance]\nauto = false\n"


class Iteration:
    def __init__(self, root):
        self.root, self.project = root, root / "shop"
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(root)}
        self.machine = Machine(root / "processes", root / "data", self.env)
        (root / ".gitconfig").write_text(GIT_CONFIG)
        self.project.mkdir()
        self.user("git init -qb main; echo 1 > a; git add a; git commit -qm Begin")

    async def open(self, host):
        self.host, data = host, (await host.project_info(str(self.project))).data
        places = (str(self.project), f"{data}/worktrees/{NAME}", f"{data}/files/{NAME}")
        self.workspace = Workspace(*places, NAME, f"iteration/{NAME}", "main")
        self.tree = Path(self.workspace.root)
        await host.open_workspace(self.workspace)
        host.file_limits(self.workspace)
        sandbox = runs.Sandbox(self.workspace)
        self.spec = runs.RunSpec(str(self.tree), runs.Prompt("work"), sandbox=sandbox)

    def user(self, script, cwd=None, env=None):
        options = {"cwd": cwd or self.project, "env": self.env | (env or {}), "text": True}
        return subprocess.check_output(["sh", "-ec", script], **options).strip()

    def agent(self, script):
        return self.user(script, self.tree, git_environment(self.spec, self.env))

    async def run(self, *commands, meanwhile=":"):
        """A run of these commands. Returns the refs that are then reported as moved."""

        async def events():
            for command in commands:
                yield runs.PendingToolCall("1", "Bash", "", command, "", str(self.tree), True)
                self.agent(command)
                self.user(meanwhile)
                yield runs.ToolFinished("")
            yield runs.Ended(runs.Answered("done"))

        @asynccontextmanager
        async def start(spec):
            yield events()

        self.host._claude.run = start
        async with self.host.run(self.spec) as run:
            async for _ in run:
                pass
        return [move.ref for move in await self.host.moved_refs(self.workspace)]


@pytest.fixture
async def iteration(tmp_path):
    iteration = Iteration(tmp_path)
    async with LocalHost.open(iteration.machine) as host:
        await iteration.open(host)
        yield iteration
