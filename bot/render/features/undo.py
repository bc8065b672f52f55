"""The layouts of the notices about undoing a turn."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, controls, filled, lay_out
from router.features.undo.notices import ChangedSince, TurnRestored


@lay_out.register
def _restored(notice: TurnRestored, translate: Catalogue) -> RenderedMessage:
    has_limits = notice.why == "undo" and notice.could_write
    text = filled(
        notice,
        translate,
        more=notice.count - len(notice.files),
        head=notice.head[:7],
        left=translate("undo.untouched", names=notice.untouched) if notice.untouched else "",
        limits=translate("undo.limits") if has_limits else "",
    )
    return RenderedMessage(text, controls=controls(notice, translate))


@lay_out.register
def _changed_since(notice: ChangedSince, translate: Catalogue) -> RenderedMessage:
    text = filled(notice, translate, more=notice.count - len(notice.files))
    return RenderedMessage(text, controls=controls(notice, translate))
