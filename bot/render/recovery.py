"""How the offer after a restore is laid out."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from bot.render.pages import Page, controls, filled, lay_out
from router.inbound.restoring import Restored


@lay_out.register
def _restored(notice: Restored, say: Catalogue) -> Page:
    rows = "\n".join(say("restored.message", text=text.strip() or "…") for text in notice.messages)
    count = len(notice.messages) + notice.more
    return Page(filled(notice, say, rows=rows, count=count), controls=controls(notice, say))
