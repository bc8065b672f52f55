"""A git project called "shop" on the router's harness, with a scripted Claude and reviewer."""

import asyncio
import json
import subprocess
from collections import deque
from contextlib import asynccontextmanager
from pathlib import Path

from bot.features import features
from relay import runs
from relay.local import Machine
from router.features.delivery.notices import DeliveryStatus, Halted
from router.model.settings import Settings
from tests.codex import verdict

DOCUMENTS = (
    "d=$(ls -d features/*/ | tail -1); echo r > $d/REQ.md; echo d > $d/DF.md; "
    "echo 'Version: 1' | tee REQUIREMENTS.md > DESIGN.md"
)
COMMIT = "git add -A && git commit -qm work"
MERGED = ["DeliveryStatus.merged"]


def deliver(tier):
    return runs.ToolCalled("1", "deliver", json.dumps({"tier": tier, "summary": "login"}))


class ShopProject:
    def __init__(self, harness, root):
        self.harness, self.root, self.path = harness, root, root / "projects/shop"
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(root)}
        # Claude's coming turns: a shell script, then the run's steps. With none, it just answers.
        self.turns = deque()
        # The reviewer's coming replies, or their steps. With none, it passes the work.
        self.verdicts = deque()
        self.more_features = []
        (root / ".gitconfig").write_text(
            "[user]\nname = U\nemail = u@example.invalid\n[maintenance]\nauto = false\n"
        )
        self.path.mkdir(parents=True)
        self.sh(f"git init -qb main --template= && echo shop > README.md && {COMMIT}")
        harness.machine = Machine(
            root / "processes", root / "data", self.env, project_roots=(root / "projects",)
        )
        harness.settings["state_dir"] = root / "state"
        harness.host.unscripted = self._scripted_steps

    async def open(self, reviewer="off", settings=None, **project):
        """Start the router with these settings, bind the project, and return a new thread."""
        harness = self.harness
        harness.settings |= {"projects": {"shop": project}, "review": {"reviewer": reviewer}}
        harness.settings |= settings or {}
        # Most tests' checks leave their traces outside the worktree, and need no bubblewrap.
        harness.settings["claude"] = {"sandbox": "off"} | harness.settings.get("claude", {})
        harness.features = features(Settings.model_validate(harness.settings))[1:]
        harness.features += self.more_features
        await harness.start()
        await harness.channel.say("bind project shop")
        return harness.thread()

    def sh(self, script, cwd=None):
        options = {"cwd": cwd or self.path, "env": self.env, "text": True}
        return subprocess.check_output(["sh", "-ec", script], **options).strip()

    def script_turn(self, script, *steps):
        """Make Claude's next turn run the shell script and commit the result."""
        self.turns.append((f"{script}\n{COMMIT}", *steps, runs.Answered("done")))

    async def work(self, thread, script, *steps):
        """Have Claude run the script for a request. Returns the notices after the first."""
        self.script_turn(script, *steps)
        return (await thread.ask("do it"))[1:]

    async def merge(self, thread, script):
        await self.work(thread, script)
        return await thread.ask("finish iteration")

    @asynccontextmanager
    async def blocking(self, name):
        """Make calls of this host method wait until the block ends."""
        host, released = self.harness.host, asyncio.Event()

        async def slow(*arguments):
            await released.wait()
            return await getattr(host, name)(*arguments)

        setattr(host, name, slow)
        yield
        delattr(host, name)
        released.set()
        await self.harness.until_idle()

    def files(self):
        """The files on main."""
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

    def _scripted_steps(self, spec):
        if spec.schema:
            reply = self.verdicts.popleft() if self.verdicts else verdict()
            return [runs.Answered(reply)] if isinstance(reply, str) else reply
        script, *steps = self.turns.popleft() if self.turns else ("", runs.Answered("done"))
        if script:
            self.sh(script, spec.cwd)
        return steps


def halt_reasons(thread):
    return [finding.why for finding in thread.last(Halted).findings]


def gate_states(thread):
    """The latest change's stage, then the state of each gate that it has been through."""
    latest = thread.all((DeliveryStatus, Halted))[-1]
    if isinstance(latest, Halted):
        return ["failed", *(check.state for check in latest.checks)]
    status = latest.gates
    return [status.stage, *(check.state for check in status.checks)]
