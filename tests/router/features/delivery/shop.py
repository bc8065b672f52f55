"""A real repository on the stage, and an agent and a reviewer that do as a test tells them."""

import asyncio
import json
import subprocess
from collections import deque
from contextlib import asynccontextmanager
from pathlib import Path

from bot.features import features
from relay import runs
from relay.local import Machine
from router.features.delivery.notices import Halted
from router.features.gates.changes import Gates
from router.model.settings import Settings
from tests.codex import verdict

DOCUMENTS = (
    "d=$(ls -d features/*/ | tail -1); echo r > $d/REQ.md; echo d > $d/DF.md; "
    "echo 'Version: 1' | tee REQUIREMENTS.md > DESIGN.md"
)
COMMIT = "git add -A && git commit -qm work"
MERGED = ["Gates", "Merged"]


def deliver(tier):
    return runs.ToolCalled("1", "deliver", json.dumps({"tier": tier, "summary": "login"}))


class Shop:
    def __init__(self, harness, root):
        self.harness, self.root, self.path = harness, root, root / "projects/shop"
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(root)}
        self.turns = deque()  # Claude's next: a script, then its steps. With none, it just answers.
        self.verdicts = deque()  # the reviewer's next: a reply, or steps. With none, it passes.
        (root / ".gitconfig").write_text(
            "[user]\nname = U\nemail = u@example.invalid\n[maintenance]\nauto = false\n"
        )
        self.path.mkdir(parents=True)
        self.sh(f"git init -qb main --template= && echo shop > README.md && {COMMIT}")
        harness.machine = Machine(
            root / "ledgers", root / "data", self.env, project_roots=(root / "projects",)
        )
        harness.host.unscripted = self._act

    async def open(self, reviewer="off", settings=None, **project):
        harness = self.harness
        harness.settings |= {"projects": {"shop": project}, "review": {"reviewer": reviewer}}
        harness.settings |= settings or {}
        harness.features = features(Settings.model_validate(harness.settings))[1:]
        await harness.start()
        await harness.channel.say("bind project shop")
        return harness.thread()

    def sh(self, script, cwd=None):
        how = {"cwd": cwd or self.path, "env": self.env, "text": True}
        return subprocess.check_output(["sh", "-ec", script], **how).strip()

    def then(self, script, *steps):
        """Claude's next turn commits what the script does."""
        self.turns.append((f"{script}\n{COMMIT}", *steps, runs.Answered("done")))

    async def work(self, thread, script, *steps):
        self.then(script, *steps)
        return (await thread.ask("do it"))[1:]

    async def merge(self, thread, script):
        await self.work(thread, script)
        return await thread.ask("finish iteration")

    @asynccontextmanager
    async def held(self, name):
        """Within the block, this call of the host's takes its time."""
        host, may_go = self.harness.host, asyncio.Event()

        async def slow(*arguments):
            await may_go.wait()
            return await getattr(host, name)(*arguments)

        setattr(host, name, slow)
        yield
        delattr(host, name)
        may_go.set()
        await self.harness.until_idle()

    def files(self):
        return self.sh("git ls-tree -r --name-only main").split()

    @property
    def reviews(self):
        return [run.spec for run in self.harness.host.runs if run.spec.schema]

    @property
    def tasks(self):
        return [run for run in self.harness.host.runs if not run.spec.schema]

    @property
    def worktree(self):
        return Path(self.tasks[-1].spec.cwd)

    def _act(self, spec):
        if spec.schema:
            reply = self.verdicts.popleft() if self.verdicts else verdict()
            return [runs.Answered(reply)] if isinstance(reply, str) else reply
        script, *steps = self.turns.popleft() if self.turns else ("", runs.Answered("done"))
        if script:
            self.sh(script, spec.cwd)
        return steps


def objections(thread):
    return [finding.why for finding in thread.last(Halted).findings]


def gates(thread):
    card = thread.last(Gates)
    return [card.stage, *(check.state for check in card.checks)]
