"""A project's records: what was asked, answered, done, judged and undone. No model is involved."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel, Field

from router.api import (
    DELETED,
    AppContext,
    EventRecord,
    Lane,
    MessageContext,
    MessageEvents,
    Misused,
    Task,
    Transaction,
    events,
)
from router.features.memory import words
from router.features.memory.notices import Found, MemoryNote, Record
from router.features.memory.store import Index

KINDS = (
    events.RequestSent,
    events.QuestionAnswered,
    events.ResultGiven,
    events.VerdictGiven,
    events.WorkMerged,
    events.WorkRolledBack,
    events.MemoryMovedToHistory,
)
CURSOR, ERASURES, BATCH = "memory:index", "memory:index_erasures", 500
MAX_INDEXED = 50_000  # characters of one record
SHOWN, EXCERPT = 8, 120
# What finds these records besides their text, which may be empty.
_CALLED = {
    events.WorkRolledBack.tag: "rollback rolled back 回滚",
    events.VerdictGiven.tag: "verdict review 评审",
}


def is_record(event: EventRecord) -> bool:
    is_ours = isinstance(event.event, events.RequestSent) and event.event.by == "router"
    return isinstance(event.event, KINDS) and not is_ours and event.text != DELETED


async def index(app: AppContext) -> None:
    """Bring the index up to date, in steps that keep nothing else waiting for long."""
    while True:
        async with app.store.transaction() as tx:
            logged = await tx.events.after(int(await tx.mark(CURSOR)), BATCH, KINDS)
            for event in filter(is_record, logged):
                await _add(app, tx, event)
            if logged:
                await tx.raise_mark(CURSOR, logged[-1].id)
            elif not await _add_next_erased(app, tx):
                return


async def _add(app: AppContext, tx: Transaction, event: EventRecord) -> None:
    said = app.mask(event.text)[:MAX_INDEXED]
    text = words.indexed(f"{_CALLED.get(event.tag, '')} {said}")
    await Index(tx).add(event.id, words.project_word(event.project), text)


async def _add_next_erased(app: AppContext, tx: Transaction) -> bool:
    """An erasure takes a record out of the index. What is left of its text goes back in."""
    if not (found := await MessageEvents(tx).erased_after(int(await tx.mark(ERASURES)))):
        return False
    number, event = found
    if event and is_record(event):
        await Index(tx).remove(event.id)  # it may have been indexed since
        await _add(app, tx, event)
    await tx.raise_mark(ERASURES, number)
    return True


async def find(
    app: AppContext, project: str, query: str, limit: int, *, best: bool = False, after: int = 0
) -> list[EventRecord]:
    """With no query, the latest."""
    await index(app)
    match = f"project:{words.project_word(project)}" + (f" AND words:({query})" if query else "")
    async with app.store.transaction() as tx:
        return await Index(tx).matching(match, limit, after, best=best)


async def shown(
    app: AppContext,
    tx: Transaction,
    logged: Sequence[EventRecord],
    terms: frozenset[str],
    length: int,
) -> tuple[Record, ...]:
    records = []
    for event in logged:
        lane = await tx.lanes.get(event.lane) if event.lane else None
        where = (lane.name, lane.place) if lane else ("", None)
        excerpt = words.excerpt(app.mask(event.text), terms, length)
        records.append(Record(event.id, event.at, event.tag, *where, excerpt))
    return tuple(records)


async def search(
    app: AppContext, project: str, typed: str, length: int, but: Task | None = None
) -> tuple[Record, ...]:
    query = words.all_of(typed)
    found = await find(app, project, query, SHOWN + 1) if query else []
    logged = [event for event in found if not (but and event.task == but.id)][:SHOWN]
    async with app.store.transaction() as tx:
        return await shown(app, tx, logged, words.subject(typed), length)


def for_model(app: AppContext, records: Sequence[Record]) -> str:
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


class Search(BaseModel):
    words: str = Field(description=f"A few keywords. You get the latest {SHOWN} that have them all")


async def on_call(app: AppContext, lane: Lane, task: Task, asked: Search) -> str:
    records = await search(app, lane.project, asked.words, 600, but=task)
    return for_model(app, records) or "Nothing was found. Try fewer words."
