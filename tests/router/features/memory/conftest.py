import logging

import pytest

from tests.router.features.memory.mind import Mind
from tests.router.stage import Stage


@pytest.fixture
async def mind(tmp_path, caplog):
    mind = Mind(Stage(tmp_path), tmp_path)
    await mind.stage.start()
    await mind.channel.ask("bind project shop")
    yield mind
    await mind.stage.stop()
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
