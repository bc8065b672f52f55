"""Prepares an indicator's card: its figure, the period that it covers, and a bar for each day."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from bot.render.features.observe import format_parts, format_value
from bot.web.view import View
from router.api import WEEK
from router.features.observe.indicators import DEFINITIONS, Indicator
from router.features.observe.metric_rows import LEVELS


@dataclass(frozen=True)
class TrendBar:
    label: str
    height: int | None  # in percent of the chart; None for a day with no data


@dataclass(frozen=True)
class TrendCard:
    indicator: Indicator
    figure: str
    period: str  # of the figure and its parts
    parts: list[tuple[str, str]]
    today: str  # since midnight; empty unless it is a cost, whose limit is set by the day
    bars: list[TrendBar]


def card(view: View, indicator: Indicator) -> TrendCard:
    translate, today = view.translate, indicator.trend[-1]
    has_cost = indicator.name == "cost" and indicator.value is not None
    return TrendCard(
        indicator,
        format_value(indicator.value, indicator.unit, translate),
        translate(f"web.period.{_period(indicator)}"),
        format_parts(indicator.name, indicator.parts, translate),
        format_value(today or 0, indicator.unit, translate) if has_cost else "",
        list(_bars(view, indicator)),
    )


def _period(indicator: Indicator) -> str:
    if indicator.name in LEVELS:
        return "now"
    return "week" if DEFINITIONS[indicator.name].window == WEEK else "day"


def _bars(view: View, indicator: Indicator) -> Iterator[TrendBar]:
    """Zero is a thin line, and any other value is higher than that."""
    full = 100 if indicator.unit == "percent" else 0
    top = max([full, *filter(None, indicator.trend)]) or 1
    today = view.settings.local(view.now).date()
    for n, value in enumerate(indicator.trend):
        day = today - timedelta(days=len(indicator.trend) - 1 - n)
        label = f"{day:%m-%d}: {format_value(value, indicator.unit, view.translate)}"
        height = None if value is None else max(7 if value else 3, round(100 * value / top))
        yield TrendBar(label, height)
