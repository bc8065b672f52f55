import logging

import pytest

from tests.router.harness import RouterHarness


@pytest.fixture
async def harness(tmp_path, caplog):
    """A running router whose channel is bound to `shop`. A test that expects a logged error
    clears `caplog`."""
    harness = RouterHarness(tmp_path)
    await harness.start()
    assert await harness.channel.ask("bind project shop") == ["Bound"]
    yield harness
    await harness.stop()
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]


@pytest.fixture
def host(harness):
    return harness.host


@pytest.fixture
def thread(harness):
    """A fresh thread called `login`."""
    return harness.thread()
