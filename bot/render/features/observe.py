"""Renders the observer's alerts and reports."""

from __future__ import annotations

from collections.abc import Sequence

from bot.render.catalogue import Catalogue
from bot.render.configuration import override_rows
from bot.render.messages import RenderedMessage, filled, lay_out
from router.api import IterationRow
from router.features.delivery.review import CODEX
from router.features.observe import notices
from router.features.observe.anomalies import Anomaly
from router.features.observe.indicators import DEFINITIONS, IndicatorName, Unit

BARS, GAP = "▁▂▃▄▅▆▇", "·"
PARTS_SHOWN, ROWS_SHOWN = 4, 15
_MARKS = {"fine": "🟢", "warning": "🟡", "anomaly": "🔴"}


@lay_out.register
def _alert(notice: notices.Alert, translate: Catalogue) -> RenderedMessage:
    anomaly = notice.anomaly
    mark = _MARKS["warning" if anomaly.why == "memory_full" else "anomaly"]
    point = translate(f"point.{anomaly.indicator}")
    return RenderedMessage(
        filled(notice, translate, mark=mark, point=point, evidence=_evidence(anomaly, translate))
    )


@lay_out.register
def _report(notice: notices.Report, translate: Catalogue) -> RenderedMessage:
    rows = "\n".join(_row(row, translate) for row in notice.rows)
    found = "\n".join(f"- {_evidence(one, translate)}" for one in notice.anomalies[-ROWS_SHOWN:])
    text = filled(
        notice,
        translate,
        rows=rows,
        anomalies=found,
        overrides=override_rows(notice.overrides, translate),
    )
    return RenderedMessage(text, translate("observe.legend"))


@lay_out.register
def _daily(notice: notices.DailyOverview, translate: Catalogue) -> RenderedMessage:
    def listed(rows: Sequence[IterationRow], mark: str) -> str:
        return "\n".join(
            translate("observe.iteration", mark=mark, **vars(r)) for r in rows[:ROWS_SHOWN]
        )

    hidden = sum(len(rows[ROWS_SHOWN:]) for rows in (notice.waiting, notice.active))
    waiting, active = listed(notice.waiting, "👉"), listed(notice.active, "-")
    return RenderedMessage(filled(notice, translate, waiting=waiting, active=active, hidden=hidden))


def _row(row: notices.ReportRow, translate: Catalogue) -> str:
    """An indicator in two short lines, so that neither wraps on a phone."""
    stored = [(part.name, part.value) for part in row.parts]
    parts = " · ".join(
        translate("observe.part", name=name, value=value)
        for name, value in format_parts(row.name, stored, translate)
    )
    return translate(
        "observe.row",
        mark="⚪" if row.value is None and row.state == "fine" else _MARKS[row.state],
        point=translate(f"point.{row.name}"),
        value=format_value(row.value, row.unit, translate),
        trend=sparkline(row.trend, 100 if row.unit == "percent" else 0),
        parts=parts,
    )


def format_parts(
    indicator: IndicatorName, parts: Sequence[tuple[str, float]], translate: Catalogue
) -> list[tuple[str, str]]:
    """The name and the value of an indicator's first few parts, as the user reads them."""
    # These two are percentages of their parts, which are counts.
    unit = "count" if indicator in ("delegation", "reviews") else DEFINITIONS[indicator].unit
    return [
        (_part_name(translate, indicator, name), format_value(value, unit, translate))
        for name, value in parts[:PARTS_SHOWN]
    ]


def _part_name(translate: Catalogue, indicator: str, name: str) -> str:
    """A category in the user's words. Names that the user chose stay as they are."""
    if indicator in ("cost", "quota", "links", "processes"):
        return name.replace(CODEX, translate("observe.codex"))
    return translate.part(name, of=indicator)


def sparkline(trend: Sequence[float | None], full: float = 0) -> str:
    """A bar for each value, scaled from zero to `full` or the largest value, whichever is more.

    Only zero gets the lowest bar. The result is empty if there is no data at all.
    """
    known = [value for value in trend if value is not None]
    top = max([full, *known]) or 1
    steps = len(BARS) - 1
    bars = (GAP if v is None else BARS[max(v > 0, round(steps * v / top))] for v in trend)
    return "".join(bars) if known else ""


def format_value(value: float | None, unit: Unit, translate: Catalogue) -> str:
    if value is None:
        return translate("observe.no_data")
    if unit == "seconds":
        return translate("observe.span", seconds=value) or translate("unit.seconds", n="0")
    return {"count": f"{value:.0f}", "percent": f"{int(value)}%", "dollars": f"${value:.2f}"}[unit]


def _evidence(anomaly: Anomaly, translate: Catalogue) -> str:
    return translate(anomaly.evidence.key, **anomaly.evidence.fields)
