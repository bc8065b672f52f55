import logging

import pytest

from tests.router.features.observe.watch import Watch, shown


@pytest.fixture
async def watch(tmp_path, caplog):
    """Each test opens it. Whatever reaches the channel must be fit to show in both languages."""
    watch = Watch(tmp_path)
    yield watch
    await watch.harness.stop()
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
    assert all(shown(p.showing, language) for p in watch.channel.posts for language in ("zh", "en"))
