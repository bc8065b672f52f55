"""Renders the list of what waits for the user."""

from __future__ import annotations

from dataclasses import replace

from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, controls, filled, lay_out
from router.api import AgendaRow, AgendaShown


@lay_out.register
def _agenda(notice: AgendaShown, translate: Catalogue) -> RenderedMessage:
    count = len(notice.waiting) + notice.more_waiting
    nothing = "agenda.nothing_here" if notice.hidden_waiting else "agenda.nothing"
    text = filled(
        notice,
        translate,
        title=translate("agenda.waiting", count=count) or translate(nothing),
        waiting="\n".join(_row(row, translate, since=row.since) for row in notice.waiting),
        working_title=translate("agenda.working", count=len(notice.working) + notice.more_working),
        working="\n".join(_row(row, translate, since=None) for row in notice.working),
    )
    buttons = [replace(c, label=f"{c.label} #{c.action.ref}") for c in controls(notice, translate)]
    hint = translate("agenda.hint", task=buttons[0].action.ref) if buttons else ""
    return RenderedMessage(text, hint, tuple(buttons))


def _row(row: AgendaRow, translate: Catalogue, since: float | None) -> str:
    facts = (
        translate("agenda.state", kind=row.kind),
        translate("agenda.since", since=since),
        translate("agenda.retry", at=row.retry_at),
        translate("agenda.first") if row.is_first else "",
    )
    where = (
        translate("agenda.number", task=row.task),
        translate("agenda.project", project=row.project),
        translate("agenda.link", place=row.place) or translate("agenda.name", name=row.name),
    )
    line = " · ".join(filter(None, (" ".join(filter(None, where)), *facts)))
    return translate("agenda.row", line=line, text=row.text.strip())
