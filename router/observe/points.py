"""The twelve observation points."""

from __future__ import annotations

from router.core import Core
from router.observe.readings import DAYS, Reading

POINTS = (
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
)


async def read(core: Core) -> tuple[Reading, ...]:
    return tuple(Reading(point, "count", None, (None,) * DAYS) for point in POINTS)
