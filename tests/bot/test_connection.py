from bisect import bisect_left

import pytest

from bot.surfaces.discord.connection import next_identify
from router.api import DAY


@pytest.mark.parametrize("gap", [0.01, 1, 30, 86, 119])
def test_a_bot_that_reconnects_without_end_stays_under_a_thousand_sessions_a_day(gap):
    times, now, most = [], 0, 0
    while now < 3 * DAY:
        last_day = times[bisect_left(times, now - DAY) :]
        now = max(now, next_identify(last_day))
        times.append(now)
        most = max(most, len(last_day) + 1)
        now += gap

    assert 700 < most < 1000


def test_a_day_of_ordinary_drops_delays_no_connection():
    assert next_identify([1000 + n for n in range(100)]) < 1000
