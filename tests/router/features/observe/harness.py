"""The router's test harness with the observer switched on."""

from bot.features import features
from bot.render.catalogue import Catalogue
from bot.render.renderer import Renderer
from relay import runs
from relay.agents.claude import wire
from relay.host import Completed, HostError
from relay.masking import Mask
from router.features.observe import reports
from router.features.observe.notices import Alert
from router.features.proposals.notices import Proposed
from router.model.settings import Settings
from tests.router.fakes import FakeMachine
from tests.router.harness import MINUTE, RouterHarness

INTERVAL = 5 * MINUTE


class ProbedMachine(FakeMachine):
    leftover_processes, probes_pass = (), True

    async def leftovers(self):
        return self.leftover_processes

    async def get_file(self, workspace, path, limit):
        raise HostError("no such file")

    async def reach(self, url):
        return "" if self.probes_pass else "HTTP 503"

    async def shell(self, cwd, command, seconds):
        return Completed(0 if self.probes_pass else 1, "")


class ObserveHarness:
    def __init__(self, root):
        self.harness, self.root = RouterHarness(root), root
        self.host, self.channel = self.harness.host, self.harness.channel
        self.machine = self.host.machine = ProbedMachine()
        self.host.unscripted = lambda spec: [wire.prompt_taken(spec.prompt), runs.Answered("done")]

    async def open(self, observe=(), **settings):
        """Start the router and return a thread. The daily and weekly reports default to off."""
        harness = self.harness
        harness.settings |= {
            "state_dir": self.root / "state",
            "features": {"delivery": False},
            "rules": {"scan": []},
            "observe": {"daily": "", "weekly": ""} | dict(observe),
        } | settings
        harness.features = features(Settings(**harness.settings))[1:]
        await harness.start()
        await self.channel.say("bind project shop")
        return harness.thread()

    async def run(self, thread, *steps):
        self.host.next_run(*steps)
        await thread.say("work")

    async def check(self, after=INTERVAL):
        """Advance the clock to the next check, and return the kinds of the new alerts."""
        before = len(self.channel.all(Alert))
        await self.harness.skip(after)
        return [alert.anomaly.why for alert in self.channel.all(Alert)[before:]]

    async def read(self, name):
        return next(
            r for r in await reports.current_indicators(self.harness.router.app) if r.name == name
        )

    async def approve(self):
        await self.channel.press(self.channel.last(Proposed).actions[0])
        return self.proposal

    @property
    def proposal(self):
        return self.channel.last(Proposed).proposal

    @property
    def settings(self):
        return self.harness.router.app.settings


def rendered(notice, language="en"):
    return Renderer(Catalogue(Settings(language=language, timezone="UTC")), Mask(()))(notice).text


def ended_with_cost(dollars=0, **tokens):
    return runs.Ended(runs.Answered("done"), runs.Usage(sum(tokens.values()), dollars, **tokens))
