"""What the observer tells the user."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.api import Listed, Notice
from router.features.observe.anomalies import Anomaly
from router.features.observe.readings import Point, Reading, State, Unit
from router.features.observe.store import Override


class Alert(Notice, tag="Alert"):
    anomaly: Anomaly


@dataclass(frozen=True)
class Part:
    name: str
    value: float


@dataclass(frozen=True)
class Row:
    point: Point
    unit: Unit
    value: float | None
    trend: tuple[float | None, ...]
    state: State
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, reading: Reading) -> Row:
        parts = tuple(Part(*part) for part in reading.parts)
        return cls(reading.point, reading.unit, reading.value, reading.trend, reading.state, parts)


class Report(Notice, tag="Report"):
    why: Literal["now", "weekly"]
    rows: tuple[Row, ...]
    anomalies: tuple[Anomaly, ...]
    overrides: tuple[Override, ...]


class DailyOverview(Notice, tag="DailyOverview"):
    project: str
    waiting: tuple[Listed, ...]  # for the user
    active: tuple[Listed, ...]


class ProposalsWaiting(Notice, tag="ProposalsWaiting"):
    names: tuple[str, ...]


class OverrideList(Notice, tag="OverrideList"):
    overrides: tuple[Override, ...]


class OverrideEnded(Notice, tag="OverrideEnded"):
    why: Literal["edited", "dropped"]
    key: str
    value: str  # the one that is in force now


class Commissioned(Notice, tag="Commissioned"):
    """The message that a proposal's iteration is opened on."""

    name: str
    text: str
