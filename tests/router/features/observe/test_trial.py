"""The rule by which a trial judges a setting."""

import pytest

from benchmarks.trial import share_undone
from router.features.observe.trial import Day, compare


def days(counts, runs=20):
    return [Day(count, runs, count) for count in counts]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (days([1] * 7), days([4] * 7), "worse"),
        (days([4] * 7), days([1] * 7), "better"),
        (days([0] * 7), days([1] * 7), "unproven"),  # too few events
        (days([1] * 7), days([1] * 6 + [20]), "unproven"),  # one bad day
        (days([1] * 7), days([4] * 7, runs=80), "unproven"),  # more work
        (days([10] * 7), days([11] * 7), "unproven"),  # too small a rise
        (days([0] * 7, runs=0), days([4] * 7), "unproven"),  # nothing to compare with
        (days([4] * 7), days([0] * 7, runs=0), "unproven"),
    ],
)
def test_only_a_clear_and_lasting_difference_in_rate_is_a_verdict(before, after, verdict):
    assert compare(before, after) == verdict


def test_a_harmless_change_is_seldom_undone_and_a_harmful_one_mostly_is():
    assert share_undone(3, 1, bursts=True, trials=200) <= 0.08
    assert share_undone(3, 3, bursts=False, trials=100) >= 0.9
