"""The observer's notices: alerts and reports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from relay.stored_names import stored_as
from router.api import IterationRow, Notice, Override
from router.features.observe.anomalies import Anomaly
from router.features.observe.indicators import Indicator, IndicatorName, IndicatorState, Unit


class Alert(Notice, tag="Alert"):
    anomaly: Anomaly


@dataclass(frozen=True)
class ReportPart:
    name: str
    value: float


@dataclass(frozen=True)
class ReportRow:
    """An `Indicator`, in the form in which a report stores it."""

    name: Annotated[IndicatorName, stored_as("point")]
    unit: Unit
    value: float | None
    trend: tuple[float | None, ...]
    state: IndicatorState
    parts: tuple[ReportPart, ...]

    @classmethod
    def of(cls, indicator: Indicator) -> ReportRow:
        parts = tuple(ReportPart(*part) for part in indicator.parts)
        return cls(
            indicator.name,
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
    waiting: tuple[IterationRow, ...]  # for the user
    active: tuple[IterationRow, ...]


class ProposalsWaiting(Notice, tag="ProposalsWaiting"):
    names: tuple[str, ...]


class ProposalRequested(Notice, tag="Commissioned"):
    """An approved proposal's request for Claude. Its thread is opened on this message."""

    name: str
    text: str
