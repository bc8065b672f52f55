import logging

import pytest

from tests.router.features.observe.harness import ObserveHarness, rendered


@pytest.fixture
async def observer(tmp_path, caplog):
    """Each test opens it. Whatever reaches the channel must be fit to show in both languages."""
    observer = ObserveHarness(tmp_path)
    yield observer
    await observer.harness.stop()
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
    assert all(
        rendered(p.showing, language) for p in observer.channel.posts for language in ("zh", "en")
    )
