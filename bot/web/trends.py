"""Renders an indicator as a card, with a bar for each day."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta

from bot.render import markdown
from bot.render.features.observe import PARTS_SHOWN, format_value
from bot.web.markup import Html, tag
from bot.web.templating import tone
from bot.web.view import View, badge, facts
from router.features.observe.indicators import Indicator, Unit

_STEP, _HEIGHT = 10, 30


def card(view: View, indicator: Indicator) -> Html:
    translate, state = view.translate, indicator.state
    unit: Unit = "count" if indicator.name in ("delegation", "reviews") else indicator.unit
    parts = (
        f"{markdown.clip(translate.part(name), 30)} {format_value(value, unit, translate)}"
        for name, value in indicator.parts[:PARTS_SHOWN]
    )
    now = tag(
        "span.none" if indicator.value is None else "b",
        format_value(indicator.value, indicator.unit, translate),
    )
    chart = tag(
        "svg",
        _bars(view, indicator),
        viewBox=f"0 0 {_STEP * len(indicator.trend)} {_HEIGHT}",
        preserveAspectRatio="none",
        role="img",
        aria_label=", ".join(
            format_value(value, indicator.unit, translate) for value in indicator.trend
        ),
    )
    return tag(
        f"li.{tone(state)}",
        tag("h3", translate(f"point.{indicator.name}")),
        tag(
            "div.line",
            now,
            None if state == "fine" else badge(state, translate(f"web.points.{state}")),
        ),
        facts(*parts),
        chart,
        id=indicator.name,
    )


def _bars(view: View, indicator: Indicator) -> Iterator[Html]:
    """One bar for each day. Zero is a thin line, and a day with no data is a dot."""
    full = 100 if indicator.unit == "percent" else 0
    top = max([full, *filter(None, indicator.trend)]) or 1
    today = view.settings.local(view.now).date()
    for n, value in enumerate(indicator.trend):
        day = today - timedelta(days=len(indicator.trend) - 1 - n)
        title = tag("title", f"{day:%m-%d}: {format_value(value, indicator.unit, view.translate)}")
        if value is None:
            yield tag("rect.gap", title, x=n * _STEP + 4, y=_HEIGHT - 2, width=2, height=2)
        else:
            size = max(2 if value else 1, round(_HEIGHT * value / top))
            yield tag("rect", title, x=n * _STEP + 1, y=_HEIGHT - size, width=8, height=size)
