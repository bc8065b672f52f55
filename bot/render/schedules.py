"""The layout of a list of schedules."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from bot.render.pages import Page, filled, lay_out
from router.features.schedules.store import ScheduleList


@lay_out.register
def _list(notice: ScheduleList, say: Catalogue) -> Page:
    rows = (
        say("schedule.row" if row.next_at else "schedule.paused", **vars(row))
        for row in notice.rows
    )
    return Page(filled(notice, say, rows="\n".join(rows)))
