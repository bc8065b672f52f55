import logging

import pytest

from tests.router.stage import Stage


@pytest.fixture
async def stage(tmp_path, caplog):
    """A running router whose channel is bound to `shop`. A test that expects a logged error
    clears `caplog`."""
    stage = Stage(tmp_path)
    await stage.start()
    assert await stage.channel.ask("bind project shop") == ["Bound"]
    yield stage
    await stage.stop()
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]


@pytest.fixture
def host(stage):
    return stage.host


@pytest.fixture
def thread(stage):
    """A fresh thread called `login`."""
    return stage.thread()
