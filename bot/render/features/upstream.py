"""The layout of a merge of the upstream that went wrong."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, controls, filled, lay_out
from router.features.delivery.upstream.notices import SyncFailed


@lay_out.register
def _sync_failed(notice: SyncFailed, translate: Catalogue) -> RenderedMessage:
    lines = (translate(f"finding.{one.why}", detail=one.detail) for one in notice.findings)
    text = filled(notice, translate, findings="\n".join(lines))
    return RenderedMessage(text, controls=controls(notice, translate))
