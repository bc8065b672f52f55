"""Renders the notices about settings."""

from __future__ import annotations

from collections.abc import Iterable

from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, filled, lay_out
from router.api import Override, setting_notices


@lay_out.register
def _override_list(notice: setting_notices.OverrideList, translate: Catalogue) -> RenderedMessage:
    rows = override_rows(notice.overrides, translate)
    return RenderedMessage(
        filled(notice, translate, rows=rows) if rows else translate("settings.no_overrides")
    )


@lay_out.register
def _override_ended(notice: setting_notices.OverrideEnded, translate: Catalogue) -> RenderedMessage:
    return RenderedMessage(filled(notice, translate, value=_shown(notice.value)))


def override_rows(overrides: Iterable[Override], translate: Catalogue) -> str:
    return "\n".join(
        translate(
            "settings.by_proposal" if one.proposal else "settings.by_chat",
            id=one.id,
            value=_shown(one.value),
            configured=_shown(one.configured),
            name=f"P{one.proposal or 0:04}",
        )
        for one in overrides
    )


def _shown(value: str) -> str:
    return value or '""'
