import logging

import pytest

from tests.router.features.observe.harness import ObserveHarness, rendered


@pytest.fixture
async def observer(tmp_path, caplog):
    """Each test calls `open`. Afterwards, every post must render in both languages."""
    observer = ObserveHarness(tmp_path)
    yield observer
    await observer.harness.stop()
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
    assert all(
        rendered(p.showing, language) for p in observer.channel.posts for language in ("zh", "en")
    )
