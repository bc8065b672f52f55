"""The router in process with every feature on: a real database, scripted runs, a fake clock."""

from bot.features import features
from relay.host import HostError
from router.model.settings import Settings
from tests.router.fakes import FakeMachine
from tests.router.harness import RouterHarness


class _BlankMachine(FakeMachine):
    async def leftovers(self):
        return ()

    async def list_files(self, *_):
        return {}

    async def get_file(self, _, path, limit):
        raise HostError(path)

    async def write_state_files(self, *_):
        pass


async def start_router(directory, **settings):
    directory.mkdir(exist_ok=True)
    harness = RouterHarness(directory)
    harness.settings |= {"state_dir": directory, **settings}
    repo, harness.host.machine = harness.host.machine.repo, _BlankMachine()
    harness.host.machine.repo = repo
    # The harness adds the built-in feature, which comes first, by itself.
    harness.features = features(Settings.model_validate(harness.settings))[1:]
    await harness.start()
    await harness.channel.say("bind project shop")
    return harness
