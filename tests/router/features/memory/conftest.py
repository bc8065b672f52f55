import logging

import pytest

from tests import hindsight
from tests.router.features.memory.memory_harness import MemoryHarness
from tests.router.harness import RouterHarness


@pytest.fixture(scope="session")
def hindsight_server():
    with hindsight.server() as started:
        yield started


@pytest.fixture
async def memory(tmp_path, caplog):
    memory = MemoryHarness(RouterHarness(tmp_path), tmp_path)
    await memory.harness.start()
    await memory.channel.ask("bind project shop")
    yield memory
    await memory.harness.stop()
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
