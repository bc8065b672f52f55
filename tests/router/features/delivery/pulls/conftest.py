import pytest

from tests.router.features.delivery.pulls.team import TeamProject


@pytest.fixture
def team(shop):
    return TeamProject(shop)
