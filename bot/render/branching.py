"""The layouts of the notices that an iteration was forked or abandoned."""

from __future__ import annotations

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, controls, filled, lay_out
from router.api import Abandoned, notices


@lay_out.register
def _abandoned(notice: Abandoned, translate: Catalogue) -> RenderedMessage:
    merged = translate("abandoned.merged") if notice.has_merged else ""
    text = filled(notice, translate, merged=merged)
    return RenderedMessage(text, controls=controls(notice, translate))


@lay_out.register
def _forked(notice: notices.ForkAnnounced, translate: Catalogue) -> RenderedMessage:
    left_out = translate("forked.left_out", names=" ".join(map(markdown.code, notice.left_out)))
    return RenderedMessage(filled(notice, translate, left_out=left_out))
