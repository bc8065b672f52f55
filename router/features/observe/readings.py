"""What an observation point shows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

DAYS = 14  # in a trend

Point = Literal[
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
State = Literal["fine", "warning", "anomaly"]


@dataclass(frozen=True)
class Reading:
    point: Point  # its name is in the catalogue, under `point.<point>`
    unit: Unit
    value: float | None  # None is no data, which is not zero
    trend: tuple[float | None, ...]  # a value for each local day, today last
    state: State = "fine"
    parts: tuple[tuple[str, float], ...] = ()  # the value by class, project or provider
