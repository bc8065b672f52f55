"""The layouts of alerts and reports."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from bot.render.catalogue import Catalogue
from bot.render.pages import Page, filled, lay_out
from router.features.observe import notices
from router.features.observe.anomalies import Anomaly
from router.features.observe.readings import Unit
from router.features.observe.store import Override
from router.model.notices import Listed

BARS, GAP = "▁▂▃▄▅▆▇", "·"
PARTS_SHOWN, ROWS_SHOWN = 4, 15
_MARKS = {"fine": "🟢", "warning": "🟡", "anomaly": "🔴"}


@lay_out.register
def _alert(notice: notices.Alert, say: Catalogue) -> Page:
    anomaly = notice.anomaly
    mark = _MARKS["warning" if anomaly.why == "memory_full" else "anomaly"]
    point = say(f"point.{anomaly.point}")
    return Page(filled(notice, say, mark=mark, point=point, evidence=_evidence(anomaly, say)))


@lay_out.register
def _report(notice: notices.Report, say: Catalogue) -> Page:
    rows = "\n".join(_row(row, say) for row in notice.rows)
    found = "\n".join(f"- {_evidence(one, say)}" for one in notice.anomalies[-ROWS_SHOWN:])
    text = filled(
        notice, say, rows=rows, anomalies=found, overrides=_overrides(notice.overrides, say)
    )
    return Page(text, say("observe.legend"))


@lay_out.register
def _daily(notice: notices.DailyOverview, say: Catalogue) -> Page:
    def listed(rows: Sequence[Listed], mark: str) -> str:
        return "\n".join(say("observe.iteration", mark=mark, **vars(r)) for r in rows[:ROWS_SHOWN])

    hidden = sum(len(rows[ROWS_SHOWN:]) for rows in (notice.waiting, notice.active))
    waiting, active = listed(notice.waiting, "👉"), listed(notice.active, "-")
    return Page(filled(notice, say, waiting=waiting, active=active, hidden=hidden))


@lay_out.register
def _override_list(notice: notices.OverrideList, say: Catalogue) -> Page:
    rows = _overrides(notice.overrides, say)
    return Page(filled(notice, say, rows=rows) if rows else say("observe.no_overrides"))


def _row(row: notices.Row, say: Catalogue) -> str:
    """Two short lines, so that neither wraps on a phone. The parts are small print."""
    unit: Unit = "count" if row.point in ("delegation", "reviews") else row.unit
    parts = " · ".join(
        say("observe.part", name=say.part(part.name), value=figure(part.value, unit, say))
        for part in row.parts[:PARTS_SHOWN]
    )
    return say(
        "observe.row",
        mark="⚪" if row.value is None and row.state == "fine" else _MARKS[row.state],
        point=say(f"point.{row.point}"),
        value=figure(row.value, row.unit, say),
        trend=sparkline(row.trend, 100 if row.unit == "percent" else 0),
        parts=parts,
    )


def sparkline(trend: Sequence[float | None], full: float = 0) -> str:
    """From zero, which alone is the lowest bar. Empty if there is no data at all."""
    known = [value for value in trend if value is not None]
    top = max([full, *known]) or 1
    steps = len(BARS) - 1
    bars = (GAP if v is None else BARS[max(v > 0, round(steps * v / top))] for v in trend)
    return "".join(bars) if known else ""


def figure(value: float | None, unit: Unit, say: Catalogue) -> str:
    if value is None:
        return say("observe.no_data")
    if unit == "seconds":
        return say("observe.span", seconds=value) or say("unit.seconds", n="0")
    return {"count": f"{value:.0f}", "percent": f"{int(value)}%", "dollars": f"${value:.2f}"}[unit]


def _evidence(anomaly: Anomaly, say: Catalogue) -> str:
    return say(anomaly.evidence.key, **anomaly.evidence.fields)


def _overrides(overrides: Iterable[Override], say: Catalogue) -> str:
    return "\n".join(
        say("observe.override", **vars(one), name=f"P{one.proposal:04}") for one in overrides
    )
