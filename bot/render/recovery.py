"""The layout of the notice that offers unfinished work after a restore."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, controls, filled, lay_out
from router.api import Restored


@lay_out.register
def _restored(notice: Restored, translate: Catalogue) -> RenderedMessage:
    rows = "\n".join(
        translate("restored.message", text=text.strip() or "…") for text in notice.messages
    )
    count = len(notice.messages) + notice.more
    return RenderedMessage(
        filled(notice, translate, rows=rows, count=count), controls=controls(notice, translate)
    )
