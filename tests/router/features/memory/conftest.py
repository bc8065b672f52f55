import logging

import pytest

from tests.router.features.memory.mind import Mind
from tests.router.harness import RouterHarness


@pytest.fixture
async def mind(tmp_path, caplog):
    mind = Mind(RouterHarness(tmp_path), tmp_path)
    await mind.harness.start()
    await mind.channel.ask("bind project shop")
    yield mind
    await mind.harness.stop()
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
