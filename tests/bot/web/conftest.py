import pytest

from tests.bot.web.site import chromium
from tests.router.conftest import harness  # noqa: F401  (a fixture)
from tests.router.features.delivery.conftest import shop  # noqa: F401  (a fixture)


@pytest.fixture
async def browser():
    async with chromium() as launched:
        yield launched
