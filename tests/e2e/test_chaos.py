import sys

import pytest

from tests.chaos.messages import Chaos
from tests.chaos.round import STEPS, Round

pytestmark = pytest.mark.sandbox


@pytest.fixture(autouse=True)
def _quick_restarts(user, forks):
    """Nothing here reads a process's environment, so the bot may be forked."""
    user.world.forks = forks if sys.platform == "linux" else None


async def test_nothing_is_lost_doubled_or_reordered_while_everything_fails_at_random(user):
    chaos = Chaos(user, seed=1, patience=90)

    harm = await chaos.run(requests=25, kills=4)

    assert {kind: cases for kind, cases in harm.items() if cases} == {}
    assert (chaos.done["request"], chaos.done["kill"]) == (25, 4)


async def test_nothing_of_the_users_is_lost_or_done_twice_with_a_kill_in_every_step(user):
    one = Round(user, seed=7, patience=90)

    harm = await one.run()

    assert {kind: cases for kind, cases in harm.items() if cases} == {}
    assert one.killer.landed.keys() == set(STEPS) and one.project.has_library
