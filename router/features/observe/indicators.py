"""The twelve indicators, and how each is computed from the metric rows in a window of time.

The manual, the catalogues, stored rows and Prometheus call an indicator a "point".
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple

from router.api import DAY, WEEK
from router.features.observe.snapshot import Window

IndicatorName = Literal[
    "memory",
    "writes",
    "delegation",
    "sessions",
    "reviews",
    "latency",
    "errors",
    "links",
    "cost",
    "closing",
    "processes",
    "quota",
]
Unit = Literal["count", "percent", "seconds", "dollars"]
IndicatorState = Literal["fine", "warning", "anomaly"]


@dataclass(frozen=True)
class Indicator:
    """An indicator's current value and its trend."""

    name: IndicatorName  # its title is in the catalogue, under `point.<name>`
    unit: Unit
    value: float | None  # None is no data, which is not zero
    trend: tuple[float | None, ...]  # a value for each local day, today last
    state: IndicatorState = "fine"
    parts: tuple[tuple[str, float], ...] = ()  # the value by class, project or provider


class Measurement(NamedTuple):
    """A value, which is None if there is no data, and its breakdown."""

    value: float | None = None
    parts: Mapping[str, float] = {}


def memory(window: Window) -> Measurement:
    """How full the fullest memory file is, in percent."""
    files = window.levels("memory") if window.snapshot.settings.features.memory else {}
    parts = {file: 100 * level["size"] / level["cap"] for file, level in files.items()}
    return Measurement(max(parts.values(), default=None), parts)


def writes(window: Window) -> Measurement:
    has_memory = window.snapshot.settings.features.memory
    return _count(window, "refused", "memory") if has_memory else Measurement()


def delegation(window: Window) -> Measurement:
    """The percentage of requests that reached the agent unchanged."""
    parts = window.parts("handover")
    return Measurement(percentage(parts, "intact"), parts)


def sessions(window: Window) -> Measurement:
    """Session resets that the user did not ask for."""
    resets, parts = _count(window, "reset", "session")
    unasked = None if resets is None else resets - parts.get("asked", 0)
    others = {metric: sum(window.parts(metric).values()) for metric in ("session", "compaction")}
    return Measurement(unasked, {**others, **parts})


def reviews(window: Window) -> Measurement:
    """The percentage of reviews that were rejections."""
    verdicts = window.parts("verdict")
    return Measurement(percentage(verdicts, "reject"), window.parts("delivered") | verdicts)


def latency(window: Window) -> Measurement:
    """The 95th percentile of the seconds to first output. Its parts are those of each stage."""
    waits: defaultdict[str, dict[float, float]] = defaultdict(dict)
    for (stage, seconds), count in window.sums("wait", lambda r: (r.part, r.detail)).items():
        waits[stage][float(seconds)] = count
    parts = {
        stage: _p95(waits[stage]) for stage in ("queue", "first_output", "total") if waits[stage]
    }
    return Measurement(parts.get("first_output"), parts)


def errors(window: Window) -> Measurement:
    return _count(window, "error", "run")


def links(window: Window) -> Measurement:
    """Disconnects from Discord, and failed probes."""
    return _count(window, "drop")


def cost(window: Window) -> Measurement:
    parts = {
        f"{project} · {provider}": spent for (project, provider), spent in costs(window).items()
    }
    return Measurement(sum(parts.values()) if parts else None, parts)


def closing(window: Window) -> Measurement:
    """Failed closing checks, and rules that a turn left unmet."""
    on = window.snapshot.settings.features
    return _count(window, "closing", "run") if on.delivery or on.rules else Measurement()


def processes(window: Window) -> Measurement:
    if not window.has_source("processes"):
        return Measurement()
    parts = {name: n for group in window.levels("processes").values() for name, n in group.items()}
    return Measurement(sum(parts.values()), parts)


def quota(window: Window) -> Measurement:
    return _count(window, "quota", "run")


def costs(window: Window) -> dict[tuple[str, str], float]:
    """Dollars by project and provider. Configured prices apply to past usage too."""
    found: defaultdict[tuple[str, str], float] = defaultdict(float)
    sums = window.sums("cost", lambda r: (r.project, r.part, r.detail))
    for (project, provider, kind), amount in sums.items():
        found[project, provider] += window.snapshot.settings.observe.cost_of(
            provider, {kind: amount}
        )
    return found


def percentage(parts: Mapping[str, float], part: str) -> float | None:
    return 100 * parts.get(part, 0) / sum(parts.values()) if parts else None


def _count(window: Window, metric: str, *sources: str) -> Measurement:
    """A metric's total. It has no data until the metric or one of `sources` has been counted."""
    if not window.has_source(metric, *sources):
        return Measurement()
    parts = window.parts(metric)
    return Measurement(sum(parts.values()), parts)


def _p95(counts: Mapping[float, float]) -> float:
    """The 95th percentile of values that are given with how often each occurred."""
    rank, values = math.ceil(sum(counts.values()) * 95 / 100), sorted(counts)
    reached = accumulate(counts[value] for value in values)
    return next(value for value, so_far in zip(values, reached, strict=True) if so_far >= rank)


class IndicatorDefinition(NamedTuple):
    measure: Callable[[Window], Measurement]
    unit: Unit
    window: float = DAY  # the seconds that its current value covers


DEFINITIONS: dict[IndicatorName, IndicatorDefinition] = {
    "memory": IndicatorDefinition(memory, "percent"),
    "writes": IndicatorDefinition(writes, "count", WEEK),
    "delegation": IndicatorDefinition(delegation, "percent"),
    "sessions": IndicatorDefinition(sessions, "count"),
    "reviews": IndicatorDefinition(reviews, "percent", WEEK),
    "latency": IndicatorDefinition(latency, "seconds"),
    "errors": IndicatorDefinition(errors, "count"),
    "links": IndicatorDefinition(links, "count"),
    "cost": IndicatorDefinition(cost, "dollars"),
    "closing": IndicatorDefinition(closing, "count"),
    "processes": IndicatorDefinition(processes, "count"),
    "quota": IndicatorDefinition(quota, "count"),
}
