"""What an observation point shows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

DAYS = 14  # in a trend


@dataclass(frozen=True)
class Reading:
    point: str  # its name is in the catalogue, under `point.<point>`
    unit: Literal["count", "percent", "seconds", "dollars"]
    value: float | None  # None is no data, which is not zero
    trend: tuple[float | None, ...]  # a value for each local day, today last
    state: Literal["fine", "warning", "anomaly"] = "fine"
    parts: tuple[tuple[str, float], ...] = ()  # the value by class, project or provider
