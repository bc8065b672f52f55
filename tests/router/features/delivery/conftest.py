import logging

import pytest

from tests.router.features.delivery.shop import ShopProject
from tests.router.harness import RouterHarness


@pytest.fixture
async def shop(tmp_path, caplog):
    """Each test opens it, with the settings that it needs."""
    shop = ShopProject(RouterHarness(tmp_path), tmp_path)
    yield shop
    await shop.harness.stop()
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
