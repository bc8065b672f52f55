"""Each point's figure over a span of time, with its parts. None is no data."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import NamedTuple

from router.api import DAY, WEEK
from router.features.observe.readings import Point, Unit
from router.features.observe.snapshot import Window


class Figure(NamedTuple):
    value: float | None = None
    parts: Mapping[str, float] = {}


def memory(span: Window) -> Figure:
    books = span.levels("memory") if span.sheet.settings.features.memory else {}
    parts = {book: 100 * level["size"] / level["cap"] for book, level in books.items()}
    return Figure(max(parts.values(), default=None), parts)


def writes(span: Window) -> Figure:
    return _count(span, "refused", "memory") if span.sheet.settings.features.memory else Figure()


def delegation(span: Window) -> Figure:
    parts = span.parts("handover")
    return Figure(share(parts, "intact"), parts)


def sessions(span: Window) -> Figure:
    resets, parts = _count(span, "reset", "session")
    others = {metric: sum(span.parts(metric).values()) for metric in ("session", "compaction")}
    return Figure(resets and resets - parts.get("asked", 0), {**others, **parts})


def reviews(span: Window) -> Figure:
    verdicts = span.parts("verdict")
    return Figure(share(verdicts, "reject"), span.parts("delivered") | verdicts)


def latency(span: Window) -> Figure:
    waits: defaultdict[str, dict[float, float]] = defaultdict(dict)
    for (stage, seconds), count in span.sums("wait", lambda t: (t.part, t.detail)).items():
        waits[stage][float(seconds)] = count
    parts = {
        stage: _p95(waits[stage]) for stage in ("queue", "first_output", "total") if waits[stage]
    }
    return Figure(parts.get("first_output"), parts)


def errors(span: Window) -> Figure:
    return _count(span, "error", "run")


def links(span: Window) -> Figure:
    return _count(span, "drop")


def cost(span: Window) -> Figure:
    parts = {f"{project} · {provider}": spent for (project, provider), spent in costs(span).items()}
    return Figure(sum(parts.values()) if parts else None, parts)


def closing(span: Window) -> Figure:
    on = span.sheet.settings.features
    return _count(span, "closing", "run") if on.delivery or on.rules else Figure()


def processes(span: Window) -> Figure:
    if not span.has_source("processes"):
        return Figure()
    parts = {name: n for group in span.levels("processes").values() for name, n in group.items()}
    return Figure(sum(parts.values()), parts)


def quota(span: Window) -> Figure:
    return _count(span, "quota", "run")


def costs(span: Window) -> dict[tuple[str, str], float]:
    """By project and provider. Prices apply as they are now, to the past too."""
    found: defaultdict[tuple[str, str], float] = defaultdict(float)
    sums = span.sums("cost", lambda t: (t.project, t.part, t.detail))
    for (project, provider, kind), amount in sums.items():
        prices = span.sheet.settings.observe.prices.get(provider)
        if prices and kind != "cost":
            found[project, provider] += amount * prices.of(kind) / 1e6
        elif not prices and kind == "cost":
            found[project, provider] += amount
    return found


def share(parts: Mapping[str, float], part: str) -> float | None:
    return 100 * parts.get(part, 0) / sum(parts.values()) if parts else None


def _count(span: Window, metric: str, *sources: str) -> Figure:
    parts = span.parts(metric)
    return Figure(sum(parts.values()), parts) if span.has_source(metric, *sources) else Figure()


def _p95(counts: Mapping[float, float]) -> float:
    rank, values = math.ceil(sum(counts.values()) * 95 / 100), sorted(counts)
    reached = accumulate(counts[value] for value in values)
    return next(value for value, so_far in zip(values, reached, strict=True) if so_far >= rank)


class Measure(NamedTuple):
    over: Callable[[Window], Figure]
    unit: Unit
    window: float = DAY  # what "now" looks back on


MEASURES: dict[Point, Measure] = {
    "memory": Measure(memory, "percent"),
    "writes": Measure(writes, "count", WEEK),
    "delegation": Measure(delegation, "percent"),
    "sessions": Measure(sessions, "count"),
    "reviews": Measure(reviews, "percent", WEEK),
    "latency": Measure(latency, "seconds"),
    "errors": Measure(errors, "count"),
    "links": Measure(links, "count"),
    "cost": Measure(cost, "dollars"),
    "closing": Measure(closing, "count"),
    "processes": Measure(processes, "count"),
    "quota": Measure(quota, "count"),
}
