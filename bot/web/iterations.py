"""The list of iterations, and an iteration's timeline."""

from __future__ import annotations

from collections.abc import Sequence

from bot.render import markdown
from bot.web.markup import Child, Html, tag
from bot.web.view import View, badge, facts, row, tone
from router.api import EventRecord, LaneSummary

PER_PAGE = 50  # a page is given one more than this, if there is one, to show that it goes on
FOLD_AFTER, LONGEST_TEXT = 600, 20_000  # characters

# What only the observer needs, or the neighbouring events say better.
_UNSHOWN = {
    *("was", "after", "total", "hash", "outcome", "how", "name"),
    *("input", "output", "cache_read", "cache_write"),
}


def listing(view: View, one: LaneSummary) -> Html:
    lane = one.lane
    return row(
        tag("a", lane.name or view.translate("web.chat"), href=view.url(f"/iterations/{lane.id}")),
        badge(one.state, view.translate(f"word.{one.state}")),
        facts(lane.project, markdown.clip(lane.title, 100), view.time(lane.active_at)),
    )


def list_page(view: View, project: str, page: int, found: Sequence[LaneSummary]) -> str:
    turns = (("newer", page - 1, page > 1), ("older", page + 1, len(found) > PER_PAGE))
    links = (
        tag(
            "a.more",
            view.translate(f"web.{way}"),
            href=view.url("/iterations", project=project, page=n),
        )
        for way, n, exists in turns
        if exists
    )
    return view.page(
        project or view.translate("web.iterations.title"),
        project and tag("h1", project),
        view.section("iterations", [listing(view, one) for one in found[:PER_PAGE]], links),
    )


def timeline_page(view: View, one: LaneSummary, events: Sequence[EventRecord]) -> str:
    lane, shown, older = one.lane, events[:PER_PAGE], None
    name = lane.name or view.translate("web.chat")
    if len(events) > PER_PAGE:
        link = view.url(f"/iterations/{lane.id}", before=shown[-1].id)
        older = tag("a.more", view.translate("web.older"), href=link)
    return view.page(
        name,
        tag("div.line", tag("h1", name), badge(one.state, view.translate(f"word.{one.state}"))),
        facts(
            tag("a", lane.project, href=view.url("/iterations", project=lane.project)),
            lane.title,
            lane.workspace.branch and tag("code", lane.workspace.branch),
        ),
        view.section("timeline", [_event(view, e) for e in shown], older, layout="timeline"),
    )


def _event(view: View, event: EventRecord) -> Html:
    data = dict(event.data)
    kind = str(data.pop("state")) if event.tag == "task" else event.tag
    is_id = kind in ("session", "reset")
    details = (
        f"{view.word(f'web.field.{key}', key)} {_value(key, value)}"
        for key, value in data.items()
        if value and key not in _UNSHOWN and (key, value) != ("by", "user")
    )
    return tag(
        f"li.{tone(kind)}",
        tag("div.line", tag("strong", view.word(f"web.event.{kind}", kind)), view.time(event.at)),
        None if is_id else _text(view, event.text),
        facts(tag("code", event.text) if is_id else None, *details),
    )


def _value(key: str, value: str | float) -> str:
    if isinstance(value, str):
        return markdown.clip(value, 80)
    return f"${value:.2f}" if key == "cost" else f"{round(value, 2):,.15g}"


def _text(view: View, text: str) -> Child:
    if len(text) <= FOLD_AFTER:
        return text and tag("p.text", text)
    whole = tag("p.text", markdown.clip(text, LONGEST_TEXT))
    opening = tag("span", markdown.clip(text, FOLD_AFTER // 2), " ")
    return tag("details", tag("summary", opening, tag("u", view.translate("web.whole"))), whole)
