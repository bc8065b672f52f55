"""An observation point as a card, with a bar for each day."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta

from bot.render import markdown
from bot.render.observe import PARTS_SHOWN, figure
from bot.web.markup import Html, tag
from bot.web.view import View, badge, facts, tone
from router.features.observe.readings import Reading, Unit

_STEP, _HEIGHT = 10, 30


def card(view: View, reading: Reading) -> Html:
    translate, state = view.translate, reading.state
    unit: Unit = "count" if reading.point in ("delegation", "reviews") else reading.unit
    parts = (
        f"{markdown.clip(translate.part(name), 30)} {figure(value, unit, translate)}"
        for name, value in reading.parts[:PARTS_SHOWN]
    )
    now = tag(
        "span.none" if reading.value is None else "b",
        figure(reading.value, reading.unit, translate),
    )
    chart = tag(
        "svg",
        _bars(view, reading),
        viewBox=f"0 0 {_STEP * len(reading.trend)} {_HEIGHT}",
        preserveAspectRatio="none",
        role="img",
        aria_label=", ".join(figure(value, reading.unit, translate) for value in reading.trend),
    )
    return tag(
        f"li.{tone(state)}",
        tag("h3", translate(f"point.{reading.point}")),
        tag(
            "div.line",
            now,
            None if state == "fine" else badge(state, translate(f"web.points.{state}")),
        ),
        facts(*parts),
        chart,
        id=reading.point,
    )


def _bars(view: View, reading: Reading) -> Iterator[Html]:
    """A day of zero keeps a sliver, and a day with no data is only a dot."""
    top = max(100 * (reading.unit == "percent"), 0, *filter(None, reading.trend)) or 1
    today = view.settings.local(view.now).date()
    for n, value in enumerate(reading.trend):
        day = today - timedelta(days=len(reading.trend) - 1 - n)
        title = tag("title", f"{day:%m-%d}: {figure(value, reading.unit, view.translate)}")
        if value is None:
            yield tag("rect.gap", title, x=n * _STEP + 4, y=_HEIGHT - 2, width=2, height=2)
        else:
            size = max(2 if value else 1, round(_HEIGHT * value / top))
            yield tag("rect", title, x=n * _STEP + 1, y=_HEIGHT - size, width=8, height=size)
