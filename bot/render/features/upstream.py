"""The layouts of a merge of the upstream: done, or gone wrong."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from bot.render.features.delivery import finding_lines, with_push
from bot.render.messages import RenderedMessage, controls, filled, lay_out
from router.features.delivery.upstream.notices import SyncFailed, UpstreamMerged


@lay_out.register
def _sync_failed(notice: SyncFailed, translate: Catalogue) -> RenderedMessage:
    text = filled(notice, translate, findings=finding_lines(notice.findings, translate))
    return RenderedMessage(text, controls=controls(notice, translate))


@lay_out.register
def _merged(notice: UpstreamMerged, translate: Catalogue) -> RenderedMessage:
    return with_push(RenderedMessage(filled(notice, translate)), "after_merge", translate)
