"""The layout of the card that proposes a project's settings."""

from __future__ import annotations

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, controls, filled, lay_out
from router.api import NothingToOffer, SettingsOffered


@lay_out.register
def _offered(notice: SettingsOffered, translate: Catalogue) -> RenderedMessage:
    suggested = notice.suggested
    rows = (
        translate(f"offered.{key}", value=_codes((value,) if isinstance(value, str) else value))
        for key, value in suggested.values.items()
    )
    remarks = _remarks(suggested.missing, suggested.unreadable, translate)
    text = filled(notice, translate, rows="\n".join(rows), remarks=remarks)
    return RenderedMessage(text, translate(f"offered.{notice.state}"), controls(notice, translate))


@lay_out.register
def _nothing(notice: NothingToOffer, translate: Catalogue) -> RenderedMessage:
    remarks = _remarks(notice.missing, notice.unreadable, translate)
    return RenderedMessage(filled(notice, translate, remarks=remarks))


def _remarks(missing: tuple[str, ...], unreadable: tuple[str, ...], translate: Catalogue) -> str:
    return translate("offered.remarks", missing=_codes(missing), unreadable=_codes(unreadable))


def _codes(texts: tuple[str, ...]) -> str:
    return " ".join(map(markdown.code, texts))
