"""The router in process with every feature on: a real database, scripted runs, a fake clock."""

from bot.features import features
from relay.host import HostError
from router.model.settings import Settings
from tests.router.stage import Stage
from tests.router.stand_ins import PaperMachine


class _BlankMachine(PaperMachine):
    async def leftovers(self):
        return ()

    async def list_files(self, *_):
        return {}

    async def get_file(self, _, path, limit):
        raise HostError(path)

    async def write_cards(self, *_):
        pass


async def staged(directory, **settings):
    directory.mkdir(exist_ok=True)
    stage = Stage(directory)
    stage.settings |= {"state_dir": directory, **settings}
    stage.host.machine = _BlankMachine()
    stage.features = features(Settings.model_validate(stage.settings))[1:]  # it adds the first
    await stage.start()
    await stage.channel.say("bind project shop")
    return stage
