"""Lists the iterations, or searches their history, by project and state.

A page continues from the last id of the page before, so new work moves no row between pages.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from aiohttp import web

from bot.web.view import View
from router.api import Agenda, EventRecord, Lane, current_agenda, events, queries
from router.features.delivery import review
from router.features.memory import history, search_terms

PER_PAGE = 50
MAX_QUERY, EXCERPT = 200, 240  # characters
STATES = ("waiting", "working", "active", "merged", "archived", "abandoned")


@dataclass(frozen=True)
class SearchHit:
    record: EventRecord
    lane: Lane | None  # None for a note that belongs to the whole project
    excerpt: list[str]  # every second piece is a word that was searched for


async def page(view: View) -> web.Response:
    typed, project, state = (view.request.query.get(key, "") for key in ("q", "project", "state"))
    typed, before = typed.strip(), view.number("before", 2**62)
    if len(typed) > MAX_QUERY:
        raise web.HTTPBadRequest(text=view.translate("web.search.too_long", limit=MAX_QUERY))
    if state and state not in STATES:
        raise web.HTTPBadRequest(text=view.translate("web.search.bad_state"))
    projects = await queries.project_names(view.app.store)
    if project and project not in projects:
        raise web.HTTPNotFound
    agenda = await current_agenda(view.app)
    among = _lanes_on_agenda(agenda, state)
    stored_state = state if among is None else ""
    chosen = view.mask({"typed": typed, "project": project, "state": state, "projects": projects})
    form: dict[str, Any] = {**chosen, "states": STATES, "agenda": agenda}
    if typed:
        if stored_state:
            among = await queries.iterations_in_state(view.app.store, stored_state)
        hits = await _hits(view, typed, project, among, before)
        older = hits[PER_PAGE - 1].record.id if len(hits) > PER_PAGE else None
        return view.render("hits.html", rows=hits[:PER_PAGE], older=older, **form)
    found = await queries.iterations(
        view.app.store, project, stored_state, among, before, PER_PAGE + 1
    )
    older = found[PER_PAGE - 1].lane.id if len(found) > PER_PAGE else None
    has_chats = (project or state) and not stored_state and "before" not in view.request.query
    chats = await queries.chats(view.app.store, project, among) if has_chats else ()
    rows = view.mask((*chats, *found[:PER_PAGE]))
    return view.render("iterations.html", rows=rows, older=older, **form)


def _lanes_on_agenda(agenda: Agenda, state: str) -> list[int] | None:
    """The ids of those that wait or work. None for any other state."""
    rows = {"waiting": agenda.waiting, "working": agenda.working}.get(state)
    return None if rows is None else [row.lane for row in rows if row.lane]


async def _hits(
    view: View, typed: str, project: str, among: list[int] | None, before: int
) -> list[SearchHit]:
    """One more than a page. The index is the one that `!search` uses, which memory keeps."""
    query = search_terms.all_of(typed)
    if not (query and view.settings.features.memory):
        return []
    records = await history.page(view.app, project, query, among, before, PER_PAGE + 1)
    lanes = await queries.lanes_by_id(view.app.store, {one.lane for one in records if one.lane})
    terms = search_terms.words(typed)
    return [
        SearchHit(
            record,
            view.mask(lanes.get(record.lane or 0)),
            search_terms.split_at(
                search_terms.excerpt(_prose(view, record), terms, EXCERPT), terms
            ),
        )
        for record in view.mask(records)
    ]


def _prose(view: View, record: EventRecord) -> str:
    """The record's text. A review is stored as JSON, of which only the sentences are shown."""
    if isinstance(record.event, events.VerdictGiven) and (verdict := review.parse(record.text)):
        faults = (f"{fault.where}: {fault.problem}" for fault in verdict.faults)
        sentences = (verdict.summary, *faults, verdict.documents, verdict.questions)
        return view.mask(" · ".join(filter(None, sentences)))  # JSON's escapes can hide a secret
    return record.text
