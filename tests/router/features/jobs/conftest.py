import pytest

from router.features.jobs.feature import feature
from tests.router.features.jobs.site import Site


@pytest.fixture
async def site(harness):
    harness.features = [feature()]
    site = Site(harness)
    await site.configure()
    return site
