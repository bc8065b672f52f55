"""What the observer tells the user."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.api import Listed, Notice
from router.features.observe.anomalies import Anomaly
from router.features.observe.indicators import Indicator, IndicatorName, IndicatorState, Unit
from router.features.observe.store import Override


class Alert(Notice, tag="Alert"):
    anomaly: Anomaly


@dataclass(frozen=True)
class ReportPart:
    name: str
    value: float


@dataclass(frozen=True)
class ReportRow:
    point: IndicatorName
    unit: Unit
    value: float | None
    trend: tuple[float | None, ...]
    state: IndicatorState
    parts: tuple[ReportPart, ...]

    @classmethod
    def of(cls, indicator: Indicator) -> ReportRow:
        parts = tuple(ReportPart(*part) for part in indicator.parts)
        return cls(
            indicator.point,
            indicator.unit,
            indicator.value,
            indicator.trend,
            indicator.state,
            parts,
        )


class Report(Notice, tag="Report"):
    why: Literal["now", "weekly"]
    rows: tuple[ReportRow, ...]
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


class ProposalRequested(Notice, tag="Commissioned"):
    """The message that a proposal's iteration is opened on."""

    name: str
    text: str
