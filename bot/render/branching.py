"""The layout of the notice that an iteration was abandoned."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, controls, filled, lay_out
from router.api import Abandoned


@lay_out.register
def _abandoned(notice: Abandoned, translate: Catalogue) -> RenderedMessage:
    merged = translate("abandoned.merged") if notice.has_merged else ""
    text = filled(notice, translate, merged=merged)
    return RenderedMessage(text, controls=controls(notice, translate))
