"""The last two weeks' metric rows, held in memory and queried by window of time."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

from router.api import Settings
from router.features.observe.metric_rows import SUMS, MetricRow

TREND_DAYS = 14

K = TypeVar("K")


def midnight(settings: Settings, when: float, days_later: int = 0) -> float:
    """The start of the local day that is `days_later` after the one that `when` is in."""
    local = settings.local(when)
    # The machine's own zone comes as a fixed offset, which would ignore daylight saving time.
    zone = local.tzinfo if settings.timezone else None
    return datetime.combine(local.date() + timedelta(days_later), time(), zone).timestamp()


@dataclass(frozen=True)
class MetricsSnapshot:
    settings: Settings
    now: float
    rows: Mapping[str, Sequence[MetricRow]]  # by metric, oldest first
    first_times: Mapping[str, float]  # when each metric was first counted, however long ago

    def last(self, seconds: float) -> Window:
        return Window(self, self.now - seconds, math.inf)

    @cached_property
    def days(self) -> list[Window]:
        """A window for each day of the trend, ending with today."""
        starts = [midnight(self.settings, self.now, -back) for back in reversed(range(TREND_DAYS))]
        return [Window(self, *bounds) for bounds in pairwise([*starts, math.inf])]


@dataclass(frozen=True)
class Window:
    """The rows of a snapshot from `start` up to, but not including, `end`."""

    snapshot: MetricsSnapshot
    start: float
    end: float

    def rows(self, metric: str) -> Sequence[MetricRow]:
        first, last = self._index(metric, self.start), self._index(metric, self.end)
        return self.snapshot.rows[metric][first:last]

    def sums(self, metric: str, key: Callable[[MetricRow], K]) -> dict[K, float]:
        totals: defaultdict[K, float] = defaultdict(float)
        for row in self.rows(metric):
            totals[key(row)] += row.value
        return dict(totals)

    def parts(self, metric: str) -> dict[str, float]:
        return self.sums(metric, lambda row: row.part)

    def levels(self, metric: str) -> dict[str, dict[str, float]]:
        """A level metric's latest values at the end of the window, by part and then by detail."""
        found: dict[str, dict[str, float]] = {}
        times: dict[str, float] = {}
        for row in self.snapshot.rows[metric][: self._index(metric, self.end)]:
            if times.get(row.part) != row.at:
                times[row.part], found[row.part] = row.at, {}
            found[row.part][row.detail] = row.value
        return found

    def has_source(self, *metrics: str) -> bool:
        """Whether having no rows means zero, as opposed to no data.

        It does if the router ran in this window, and one of `metrics` had been counted by its end.
        """
        was_up = self.end == math.inf or any(map(self.rows, SUMS))
        return was_up and any(
            self.snapshot.first_times.get(m, math.inf) < self.end for m in metrics
        )

    def _index(self, metric: str, when: float) -> int:
        return bisect_left(self.snapshot.rows[metric], when, key=lambda row: row.at)
