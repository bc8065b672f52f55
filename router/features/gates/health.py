"""Reads the health samples that follow a change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from router.features.gates.changes import Sample

PASSES, FAILURES = 5, 3
LONGEST_RETRY = 30  # seconds


def verdict(samples: Sequence[Sample]) -> Literal["healthy", "failing"] | None:
    if len(samples) >= FAILURES and all(sample.finding for sample in samples[-FAILURES:]):
        return "failing"
    return "healthy" if passed(samples) >= PASSES else None


def passed(samples: Sequence[Sample]) -> int:
    return sum(sample.finding is None for sample in samples)


def next_at(last: Sample, window: float) -> float:
    """Counted from the last one, so that time when the bot was down is not time observed."""
    return last.at + (min(window / 10, LONGEST_RETRY) if last.finding else window / (PASSES - 1))
