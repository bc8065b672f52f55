"""`!reflect`, and the commands for what steers it: directives and mental models."""

from __future__ import annotations

import re
from typing import get_args

from router import grammar
from router.calls import Call
from router.core import Core
from router.memory.embedded import is_stale
from router.memory.notices import DirectiveList, MemoryNote, ModelList, ModelRow
from router.memory.store import (
    Budget,
    Directive,
    Directives,
    Inquiries,
    Inquiry,
    MentalModel,
    MentalModels,
    Template,
)
from router.notices import Misused, Notice
from router.store.database import Transaction

MAX_TEXT, MOST = 1000, 50  # characters of one, and how many of each a project may have
_NUMBERED = re.compile(r"([a-z]*)#?(\d{1,9})([a-z]*)")


async def reflect(call: Call) -> None:
    question = call.argument.strip()
    chosen: list[str] = []
    for choices in (get_args(Template), get_args(Budget)) * 2:  # they may come in either order
        word, rest = [*question.split(maxsplit=1), "", ""][:2]
        if (known := grammar.key(word)) in choices and not set(chosen) & set(choices):
            question, chosen = rest, [*chosen, known]
    template: Template = next((t for t in get_args(Template) if t in chosen), "raw")
    usual: Budget = "high" if template in ("weekly", "conflicts") else "mid"
    budget: Budget = next((b for b in get_args(Budget) if b in chosen), usual)
    if not question and template in ("raw", "history"):
        await call.reply(Misused("reflect"))
    elif len(question) > MAX_TEXT:
        await call.reply(MemoryNote("too_long", str(MAX_TEXT)))
    else:
        async with call.settle() as tx:
            await _inquire(tx, call, question, template, budget)


async def _inquire(
    tx: Transaction,
    call: Call,
    question: str,
    template: Template,
    budget: Budget,
    model: int | None = None,
) -> None:
    lane = call.found_lane.id if call.found_lane else call.binding and call.binding.chat
    assert lane
    where = (call.project, lane, call.message.place, call.message.user, tx.now)
    await Inquiries(tx).put(Inquiry(*where, question, template, budget, model))
    await call.core.surface.acknowledge(call.message)


async def directives(call: Call) -> None:
    async with call.settle() as tx:
        table, notice = Directives(tx), None
        known = {directive.id: directive for directive in await table.of(call.project)}
        verb, number = _numbered(call.argument)
        if text := (grammar.after("add", call.argument) or "").strip():
            weighted = re.fullmatch(r"(-?\d{1,4})\s+(.+)", text, re.S)
            priority, text = (int(weighted[1]), weighted[2]) if weighted else (0, text)
            if not (notice := _over_limit(text, len(known))):
                await table.put(Directive(call.project, text, priority))
        elif call.argument.strip() and verb not in ("on", "off", "remove"):
            notice = Misused("directives")
        elif number and number not in known:
            notice = MemoryNote("unknown", str(number))
        elif verb == "remove":
            await table.delete(number)
        elif verb:
            await table.update(known[number], active=verb == "on")
        listed = tuple(await table.of(call.project))
        listing = DirectiveList(listed) if listed else MemoryNote("no_directives")
        await tx.outbox.add(call.message.place, notice or listing)


async def mental(call: Call) -> None:
    async with call.core.store.transaction() as tx:
        known = {model.id: model for model in await MentalModels(tx).of(call.project)}
    verb, number = _numbered(call.argument)
    query = (grammar.after("add", call.argument) or "").strip()
    if query and (refusal := _over_limit(query, len(known))):
        await call.reply(refusal)
    elif query or (verb == "refresh" and number in known):
        async with call.settle() as tx:
            same = (m for m in known.values() if grammar.key(m.query) == grammar.key(query))
            model = next(same, None) if query else known[number]
            model = model or await MentalModels(tx).put(MentalModel(call.project, query))
            await _inquire(tx, call, model.query, "raw", "high", model.id)
    elif not call.argument.strip():
        rows = tuple([await _row(call.core, model, "") for model in known.values()])
        await call.reply(ModelList(rows) if rows else MemoryNote("no_models"))
    elif number not in known or verb not in ("", "show", "remove"):
        await call.reply(
            MemoryNote("unknown", str(number)) if number not in (0, *known) else Misused("mental")
        )
    elif verb == "remove":
        async with call.settle() as tx:
            await MentalModels(tx).delete(number)
            await tx.outbox.add(call.message.place, MemoryNote("removed"))
    else:
        await call.reply(ModelList((await _row(call.core, known[number], known[number].text),)))


async def _row(core: Core, model: MentalModel, text: str) -> ModelRow:
    if not model.text:
        return ModelRow(model.id, model.query, "empty")
    return ModelRow(
        model.id, model.query, "stale" if await is_stale(core, model) else "fresh", text
    )


def _numbered(typed: str) -> tuple[str, int]:
    found = _NUMBERED.fullmatch(grammar.key(typed))
    return (found[1] or found[3], int(found[2])) if found else ("", 0)


def _over_limit(text: str, count: int) -> Notice | None:
    if len(text) > MAX_TEXT:
        return MemoryNote("too_long", str(MAX_TEXT))
    return MemoryNote("too_many", str(MOST)) if count >= MOST else None
