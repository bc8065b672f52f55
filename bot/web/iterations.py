"""Renders the list of iterations, and an iteration's timeline."""

from __future__ import annotations

from collections.abc import Mapping

from aiohttp import web

from bot.render import markdown
from bot.web.markup import Child, Html, tag
from bot.web.templating import tone
from bot.web.view import View, badge, facts
from router.api import EventRecord, events, queries

# A page is passed one row more than it shows, which tells it whether there is a next page.
PER_PAGE = 50
FOLD_AFTER, LONGEST_TEXT = 600, 20_000  # characters


async def timeline_page(view: View) -> web.Response:
    lane_id, before = int(view.request.match_info["lane"]), view.number("before", 2**62)
    found = await queries.timeline(view.app.store, lane_id, before, PER_PAGE + 1)
    if found is None:
        raise web.HTTPNotFound
    summary, records = view.mask(found)
    lane, shown, older = summary.lane, records[:PER_PAGE], None
    name = lane.name or view.translate("web.chat")
    if len(records) > PER_PAGE:
        link = view.url(f"/iterations/{lane.id}", before=shown[-1].id)
        older = tag("a.more", view.translate("web.older"), href=link)
    return view.page(
        name,
        tag(
            "div.line",
            tag("h1", name),
            badge(summary.state, view.translate(f"word.{summary.state}")),
        ),
        facts(
            tag("a", lane.project, href=view.url("/iterations", project=lane.project)),
            lane.title,
            lane.workspace.branch and tag("code", lane.workspace.branch),
        ),
        view.section("timeline", [_event(view, e) for e in shown], older, layout="timeline"),
    )


def _event(view: View, record: EventRecord) -> Html:
    event = record.event
    kind = event.state if isinstance(event, events.TaskMoved) else record.tag
    text_is_id = isinstance(event, events.SessionBegun | events.SessionEnded)
    details = (
        f"{view.word(f'web.field.{key}', key)} {_value(key, value)}"
        for key, value in _details(record).items()
        if value
    )
    return tag(
        f"li.{tone(kind)}",
        tag("div.line", tag("strong", view.word(f"web.event.{kind}", kind)), view.time(record.at)),
        None if text_is_id else _text(view, record.text),
        facts(tag("code", record.text) if text_is_id else None, *details),
    )


def _details(record: EventRecord) -> Mapping[str, str | float | None]:
    """The fields to show under an event: all of them, unless some only serve the observer."""
    match record.event:
        case events.RunEnded(provider=provider, tokens=tokens, cost=cost):
            return {"provider": provider, "tokens": tokens, "cost": cost}
        case events.SessionEnded(why=why):
            return {"why": why}
        case events.TaskMoved() | events.SessionBegun() | events.IterationBegun():
            return {}
        case events.RequestEdited() | events.RequestSent(by="user"):
            return {}
    return record.data


def _value(key: str, value: str | float) -> str:
    if isinstance(value, str):
        return markdown.clip(value, 80)
    return f"${value:.2f}" if key == "cost" else f"{round(value, 2):,.15g}"


def _text(view: View, text: str) -> Child:
    """A paragraph. A long text is collapsed to its beginning until it is clicked."""
    if len(text) <= FOLD_AFTER:
        return text and tag("p.text", text)
    whole = tag("p.text", markdown.clip(text, LONGEST_TEXT))
    excerpt = tag("span", markdown.clip(text, FOLD_AFTER // 2), " ")
    return tag("details", tag("summary", excerpt, tag("u", view.translate("web.whole"))), whole)
