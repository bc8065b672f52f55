"""`!reflect`, and the commands for what steers it: directives and mental models."""

from __future__ import annotations

import re
from typing import TypeVar, get_args

from router.features.memory.embedded import is_stale
from router.features.memory.notices import DirectiveList, MemoryNote, ModelList, ModelRow
from router.features.memory.store import (
    Budget,
    Directive,
    Directives,
    Inquiries,
    Inquiry,
    MentalModel,
    MentalModels,
    Template,
)
from router.model import grammar
from router.model.notices import Misused, Notice
from router.runtime.command import Call
from router.runtime.context import Core
from router.store.database import Transaction

T = TypeVar("T", bound=str)
TEMPLATES: tuple[Template, ...] = get_args(Template)
BUDGETS: tuple[Budget, ...] = get_args(Budget)
MAX_TEXT, MOST = 1000, 50  # characters of one, and how many of each a project may have
_NUMBERED = re.compile(r"([a-z]*)#?(\d{1,9})([a-z]*)")


async def reflect(call: Call) -> None:
    template, question = _option(call.argument, TEMPLATES)
    budget, question = _option(question, BUDGETS)
    if template is None:  # the two may come in either order
        template, question = _option(question, TEMPLATES)
    template = template or "raw"
    if not question and template in ("raw", "history"):
        await call.reply(Misused("reflect"))
    elif len(question) > MAX_TEXT:
        await call.reply(MemoryNote("too_long", str(MAX_TEXT)))
    else:
        usual: Budget = "high" if template in ("weekly", "conflicts") else "mid"
        async with call.settle() as tx:
            await Inquiries(tx).put(
                Inquiry(*_whence(tx, call), question, template, budget or usual)
            )
        await call.core.surface.acknowledge(call.message)


def _option(typed: str, choices: tuple[T, ...]) -> tuple[T | None, str]:
    """The choice that the text begins with, and the rest."""
    for choice in choices:
        if (rest := grammar.after(choice, typed)) is not None and not re.match(r"[-_]", rest):
            return choice, "" if grammar.is_blank(rest) else rest.lstrip(":： ").strip()
    return None, typed.strip()


def _whence(tx: Transaction, call: Call) -> tuple[str, int, int, int, float]:
    lane = call.found_lane.id if call.found_lane else call.binding and call.binding.chat
    assert lane
    return call.project, lane, call.message.place, call.message.user, tx.now


async def directives(call: Call) -> None:
    async with call.settle() as tx:
        table = Directives(tx)
        notice = await _direct(table, call) if call.argument.strip() else None
        listed = tuple(await table.of(call.project))
        listing = DirectiveList(listed) if listed else MemoryNote("no_directives")
        await tx.outbox.add(call.message.place, notice or listing)


async def _direct(table: Directives, call: Call) -> Notice | None:
    """Returns what was wrong, if anything was."""
    known = {directive.id: directive for directive in await table.of(call.project)}
    if text := _added(call.argument):
        weighted = re.fullmatch(r"(-?\d{1,4})\s+(.+)", text, re.S)
        priority, text = (int(weighted[1]), weighted[2]) if weighted else (0, text)
        if not (refusal := _over_limit(text, len(known))):
            await table.put(Directive(call.project, text, priority))
        return refusal
    verb, number = _numbered(call.argument)
    if verb not in ("on", "off", "remove"):
        return Misused("directives")
    if number not in known:
        return MemoryNote("unknown", str(number))
    await (
        table.delete(number)
        if verb == "remove"
        else table.update(known[number], active=verb == "on")
    )
    return None


async def mental(call: Call) -> None:
    async with call.core.store.transaction() as tx:
        known = {model.id: model for model in await MentalModels(tx).of(call.project)}
    verb, number = _numbered(call.argument)
    if not call.argument.strip():
        rows = tuple([await _row(call.core, model, "") for model in known.values()])
        await call.reply(ModelList(rows) if rows else MemoryNote("no_models"))
    elif query := _added(call.argument):
        same = next((m for m in known.values() if grammar.key(m.query) == grammar.key(query)), None)
        if not same and (refusal := _over_limit(query, len(known))):
            await call.reply(refusal)
        else:
            await _write(call, same or MentalModel(call.project, query))
    elif verb not in ("show", "refresh", "remove"):
        await call.reply(Misused("mental"))
    elif number not in known:
        await call.reply(MemoryNote("unknown", str(number)))
    elif verb == "refresh":
        await _write(call, known[number])
    elif verb == "remove":
        async with call.settle() as tx:
            await MentalModels(tx).delete(number)
            await tx.outbox.add(call.message.place, MemoryNote("removed"))
    else:
        await call.reply(ModelList((await _row(call.core, known[number], known[number].text),)))


async def _write(call: Call, model: MentalModel) -> None:
    async with call.settle() as tx:
        number = model.id or (await MentalModels(tx).put(model)).id
        await Inquiries(tx).put(Inquiry(*_whence(tx, call), model.query, "raw", "high", number))
    await call.core.surface.acknowledge(call.message)


async def _row(core: Core, model: MentalModel, text: str) -> ModelRow:
    if not model.text:
        return ModelRow(model.id, model.query, "empty")
    return ModelRow(
        model.id, model.query, "stale" if await is_stale(core, model) else "fresh", text
    )


def _added(typed: str) -> str:
    return (grammar.after("add", typed) or "").strip()


def _numbered(typed: str) -> tuple[str, int]:
    """Such as `off 3` or `3 off`. A number alone is to be shown."""
    found = _NUMBERED.fullmatch(grammar.key(typed))
    return (found[1] + found[3] or "show", int(found[2])) if found else ("", 0)


def _over_limit(text: str, count: int) -> Notice | None:
    if len(text) > MAX_TEXT:
        return MemoryNote("too_long", str(MAX_TEXT))
    return MemoryNote("too_many", str(MOST)) if count >= MOST else None
