"""Whether everyone who can read one Discord channel can read another."""

import pytest

from bot.surfaces.discord.readers import Readers

PUBLIC = Readers(True)
NO_GUESTS = Readers(True, denied=frozenset({9}))
TEAM = Readers(False, frozenset({1}))
TEAM_AND_CLIENT = Readers(False, frozenset({1, 2}))


@pytest.mark.parametrize(
    ("here", "there", "is_named"),
    [
        (TEAM, PUBLIC, True),
        (PUBLIC, TEAM, False),
        (TEAM, TEAM_AND_CLIENT, True),
        (TEAM_AND_CLIENT, TEAM, False),
        (PUBLIC, NO_GUESTS, False),
        (TEAM, NO_GUESTS, False),  # a member of the team may also be a guest
        (NO_GUESTS, NO_GUESTS, True),
    ],
)
def test_a_channel_is_named_only_where_its_permissions_admit_every_reader(here, there, is_named):
    assert there.include(here) == is_named
