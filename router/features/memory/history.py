"""Indexes and searches a project's records: requests, results, reviews, merges and failures."""

from __future__ import annotations

from collections.abc import Sequence

from router.api import (
    DELETED,
    AppContext,
    EventRecord,
    MessageContext,
    MessageEvents,
    Misused,
    Task,
    Transaction,
    events,
)
from router.features.memory import search_terms
from router.features.memory.notices import Found, HistoryRecord, MemoryNote
from router.features.memory.store import SearchIndex

KINDS = (
    events.RequestSent,
    events.QuestionAnswered,
    events.ResultGiven,
    events.VerdictGiven,
    events.WorkMerged,
    events.GateFailed,
    events.WorkRolledBack,
    events.MemoryMovedToHistory,
)
CURSOR, ERASURES, BATCH = "memory:index", "memory:index_erasures", 500
MAX_INDEXED = 50_000  # characters of one record
MAX_RESULTS, EXCERPT = 8, 120
# Indexed along with the text of these records, which may be empty.
_EXTRA_KEYWORDS = {
    events.WorkRolledBack.tag: "rollback rolled back 回滚",
    events.GateFailed.tag: "gate check failed failure 关卡 门禁 检查 失败",
    events.VerdictGiven.tag: "verdict review 评审",
}


def is_record(event: EventRecord) -> bool:
    """Whether the event belongs in the searchable history."""
    is_ours = isinstance(event.event, events.RequestSent) and event.event.by == "router"
    return isinstance(event.event, KINDS) and not is_ours and event.text != DELETED


def text_of(event: EventRecord) -> str:
    """The record's text. A rollback's begins with its cause, since it may have no output."""
    if isinstance(event.event, events.WorkRolledBack) and event.text != DELETED:
        cause = "the user asked for it" if event.event.why == "asked" else event.event.why
        return f"({cause}) {event.text}".strip()
    return event.text


async def index(app: AppContext) -> None:
    """Bring the index up to date, in short transactions so that other work can go on."""
    while True:
        async with app.store.transaction() as tx:
            if not await index_next(app, tx):
                return


async def index_next(app: AppContext, tx: Transaction) -> bool:
    """Index one batch of records. False if the index was up to date."""
    found_events = await tx.events.after(int(await tx.marks.get(CURSOR)), BATCH, KINDS)
    if not found_events:
        return await _add_next_erased(app, tx)
    for event in filter(is_record, found_events):
        await _add(app, tx, event)
    await tx.marks.advance(CURSOR, found_events[-1].id)
    return True


async def _add(app: AppContext, tx: Transaction, event: EventRecord) -> None:
    content = app.mask(text_of(event))[:MAX_INDEXED]
    text = search_terms.indexed(f"{_EXTRA_KEYWORDS.get(event.tag, '')} {content}")
    await SearchIndex(tx).add(event.id, search_terms.project_word(event.project), text)


async def _add_next_erased(app: AppContext, tx: Transaction) -> bool:
    """Index again what remains of the next erased record. False if there is none."""
    if not (found := await MessageEvents(tx).next_erasure(int(await tx.marks.get(ERASURES)))):
        return False
    number, event = found
    if event and is_record(event):
        await SearchIndex(tx).remove(event.id)  # it may have been indexed since
        await _add(app, tx, event)
    await tx.marks.advance(ERASURES, number)
    return True


def match(project: str, query: str) -> str:
    """The FTS5 query that confines `query` to one project."""
    words = f" AND words:({query})" if query else ""
    return f"project:{search_terms.project_word(project)}{words}"


async def find(
    app: AppContext, project: str, query: str, limit: int, *, best: bool = False, after: int = 0
) -> list[EventRecord]:
    """The events that match an FTS5 query, newest or `best` first. An empty query matches all."""
    await index(app)
    async with app.store.transaction() as tx:
        return await SearchIndex(tx).matching(match(project, query), limit, after, best=best)


async def page(
    app: AppContext, project: str, query: str, lanes: Sequence[int] | None, before: int, limit: int
) -> list[EventRecord]:
    """One page of the events that match, as in `SearchIndex.page`. No `project` means all."""
    await index(app)
    confined = match(project, query) if project else f"words:({query})"
    async with app.store.transaction() as tx:
        return await SearchIndex(tx).page(confined, lanes, before, limit)


async def to_records(
    app: AppContext,
    tx: Transaction,
    found_events: Sequence[EventRecord],
    terms: frozenset[str],
    length: int,
) -> tuple[HistoryRecord, ...]:
    """The events as they are shown: masked, and cut to `length` around the first of `terms`."""
    records = []
    for event in found_events:
        lane = await tx.lanes.get(event.lane) if event.lane else None
        where = (lane.name, lane.place) if lane else ("", None)
        excerpt = search_terms.excerpt(app.mask(text_of(event)), terms, length)
        records.append(HistoryRecord(event.id, event.at, event.tag, *where, excerpt))
    return tuple(records)


async def search(
    app: AppContext, project: str, typed: str, length: int, exclude: Task | None = None
) -> tuple[HistoryRecord, ...]:
    query = search_terms.all_of(typed)
    found = await find(app, project, query, MAX_RESULTS + 1) if query else []
    kept = [event for event in found if not (exclude and event.task == exclude.id)]
    async with app.store.transaction() as tx:
        return await to_records(app, tx, kept[:MAX_RESULTS], search_terms.subject(typed), length)


def for_model(app: AppContext, records: Sequence[HistoryRecord]) -> str:
    """The records as text for a prompt, each with the id to cite it by."""
    return "\n".join(
        f"[#{r.id}] {app.settings.local(r.at):%Y-%m-%d} {r.kind} {r.iteration}: {r.text}"
        for r in records
    )


async def on_command(ctx: MessageContext) -> None:
    if not ctx.argument.strip():
        await ctx.reply(Misused("search"))
        return
    records = await search(ctx.app, ctx.project, ctx.argument, EXCERPT)
    await ctx.reply(Found("search", records) if records else MemoryNote("no_hits"))
