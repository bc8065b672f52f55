"""The layout of a list of schedules."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, filled, lay_out
from router.features.schedules.notices import ScheduleList


@lay_out.register
def _list(notice: ScheduleList, translate: Catalogue) -> RenderedMessage:
    rows = (
        translate("schedule.row" if row.next_at else "schedule.paused", **vars(row))
        for row in notice.rows
    )
    return RenderedMessage(filled(notice, translate, rows="\n".join(rows)))
