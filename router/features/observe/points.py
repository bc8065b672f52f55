"""The twelve observation points, as they stand."""

from __future__ import annotations

from collections.abc import Sequence

from router.api import AppContext
from router.features.observe import anomalies, rollup
from router.features.observe.anomalies import Anomaly
from router.features.observe.measures import MEASURES
from router.features.observe.readings import Point, Reading, State
from router.features.observe.snapshot import MetricsSnapshot

POINTS = tuple(MEASURES)


async def read(app: AppContext) -> tuple[Reading, ...]:
    sheet = await rollup.sheet(app)
    return readings(sheet, anomalies.find(sheet))


def readings(sheet: MetricsSnapshot, found: Sequence[Anomaly]) -> tuple[Reading, ...]:
    return tuple(_reading(sheet, point, [a for a in found if a.point == point]) for point in POINTS)


def _reading(sheet: MetricsSnapshot, point: Point, found: Sequence[Anomaly]) -> Reading:
    over, unit, window = MEASURES[point]
    value, parts = over(sheet.last(window))
    is_red = any(anomaly.why != "memory_full" for anomaly in found)
    state: State = "anomaly" if is_red else "warning" if found else "fine"
    shown = [(name, part) for name, part in parts.items() if part or unit != "count"]
    if point != "latency":
        shown.sort(key=lambda part: (-part[1], part[0]))
    return Reading(
        point, unit, value, tuple(over(d).value for d in sheet.days), state, tuple(shown)
    )
