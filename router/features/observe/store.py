"""The observer's tables: metric rows, and episodes of anomalies."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from router.api import Table, Transaction
from router.features.observe.anomalies import Anomaly
from router.features.observe.metric_rows import LEVELS, SUMS, MetricRow, merge_rows


class MetricRows:
    """The table `tallies`, in which each row is a `MetricRow`."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx

    async def add(self, rows: Iterable[MetricRow]) -> None:
        columns = ", ".join(f"json_extract(value, '$[{n}]')" for n in range(len(MetricRow._fields)))
        await self._tx.execute(
            f"INSERT INTO tallies SELECT {columns} FROM json_each(?) WHERE true ON CONFLICT "
            f"DO UPDATE SET value = excluded.value + iif(metric IN {LEVELS}, 0, value)",
            merge_rows(rows),
        )

    async def since(self, start: float) -> dict[str, list[MetricRow]]:
        """Rows by metric. All of a level's are included, since an old one may still be current."""
        sql = "SELECT * FROM tallies WHERE metric = ? AND at >= ? ORDER BY at"
        starts = dict.fromkeys(SUMS, start) | dict.fromkeys(LEVELS, 0)
        return {
            metric: list(map(MetricRow._make, await self._tx.execute(sql, metric, at)))
            for metric, at in starts.items()
        }

    async def first_times(self, since: float = 0) -> dict[str, float]:
        """The time of each metric's first row at or after `since`."""
        sql = (
            "SELECT m.value, (SELECT min(at) FROM tallies WHERE metric = m.value AND at >= ?) "
            "FROM json_each(?) AS m"
        )
        rows = await self._tx.execute(sql, since, [*SUMS, *LEVELS])
        return {metric: at for metric, at in rows if at is not None}

    async def condense(self, start: float, end: float) -> None:
        """Add up the period's sums into rows at `start`, and keep only each level's last row."""
        within = "at > ?1 AND at < ?2"
        await self._tx.execute(
            "INSERT INTO tallies SELECT metric, ?1, project, part, detail, sum(value) FROM tallies "
            f"WHERE metric IN {SUMS} AND {within} GROUP BY metric, project, part, detail "
            "ON CONFLICT DO UPDATE SET value = value + excluded.value",
            start,
            end,
        )
        await self._tx.execute(
            f"DELETE FROM tallies WHERE metric IN {SUMS} AND {within}", start, end
        )
        await self._tx.execute(
            f"DELETE FROM tallies AS this WHERE metric IN {LEVELS} AND {within} AND at < ("
            "SELECT max(at) FROM tallies "
            f"WHERE metric = this.metric AND part = this.part AND {within})",
            start,
            end,
        )


@dataclass(frozen=True)
class Episode:
    """One occurrence of an anomaly, from when it is first seen until it is gone for an hour."""

    anomaly: Anomaly  # as it was last seen
    began: float
    seen: float
    open: bool = True
    id: int = 0


class Episodes(Table[Episode]):
    name, record = "episodes", Episode

    async def since(self, when: float) -> list[Episode]:
        """Those that are open, or were last seen at or after `when`."""
        return await self._all("WHERE seen >= ? OR open ORDER BY id", when)
