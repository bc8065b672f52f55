"""Renders the notices about settings."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import RenderedMessage, filled, lay_out
from router.api import Override, setting_notices

LONGEST_IN_LIST, MOST_KEYS = 150, 20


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


@lay_out.register
def _setting_list(notice: setting_notices.SettingList, translate: Catalogue) -> RenderedMessage:
    """A line for each key, except that those with no value share one."""
    unset = [row for row in notice.rows if row.source == "default" and row.value in ("", "[]")]
    rows = (
        translate(
            "settings.row",
            key=row.key,
            value=markdown.clip(_shown(row.value), LONGEST_IN_LIST),
            source=translate(f"settings.source.{row.source}"),
        )
        for row in notice.rows
        if row not in unset
    )
    return RenderedMessage(
        filled(notice, translate, rows="\n".join(rows), unset=_keys([row.key for row in unset]))
    )


@lay_out.register
def _setting(notice: setting_notices.SettingShown, translate: Catalogue) -> RenderedMessage:
    row = notice.row
    source = translate(f"settings.source.{row.source}")
    value = markdown.block(_shown(row.value))
    return RenderedMessage(filled(notice, translate, key=row.key, value=value, source=source))


@lay_out.register
def _reloaded(notice: setting_notices.ConfigReloaded, translate: Catalogue) -> RenderedMessage:
    applied, waiting = _keys(notice.applied), _keys(notice.need_restart)
    return RenderedMessage(filled(notice, translate, applied=applied, need_restart=waiting))


def _keys(keys: Sequence[str]) -> str:
    more = len(keys[MOST_KEYS:])
    return " · ".join(map(markdown.code, keys[:MOST_KEYS])) + (f" +{more}" if more else "")
