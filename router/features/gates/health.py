"""Judges the health samples that are taken after a change, and times the next one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from router.features.gates.changes import Sample

PASSES, FAILURES = 5, 3
LONGEST_RETRY = 30  # seconds


def verdict(samples: Sequence[Sample]) -> Literal["healthy", "failing"] | None:
    """None while more samples are needed."""
    if len(samples) >= FAILURES and all(sample.finding for sample in samples[-FAILURES:]):
        return "failing"
    return "healthy" if passed(samples) >= PASSES else None


def passed(samples: Sequence[Sample]) -> int:
    return sum(sample.finding is None for sample in samples)


def next_at(last: Sample, window: float) -> float:
    """When to sample next. It counts from the last sample, so downtime is not time observed."""
    if last.finding:
        return last.at + min(window / 10, LONGEST_RETRY)
    return last.at + window / (PASSES - 1)
