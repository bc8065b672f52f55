"""The commands `!reflect`, `!directives` and `!mental`."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import TypeVar, get_args

from router.api import (
    AppContext,
    Lane,
    MessageContext,
    Misused,
    Notice,
    ScheduledRun,
    Subcommands,
    Transaction,
    grammar,
)
from router.features.memory.embedded import is_stale
from router.features.memory.notices import DirectiveList, MemoryNote, ModelList, ModelRow
from router.features.memory.store import (
    EVERY_PROJECT,
    Budget,
    Directive,
    Directives,
    Inquiries,
    Inquiry,
    MentalModel,
    MentalModels,
    Template,
)

T = TypeVar("T", bound=str)
TEMPLATES: tuple[Template, ...] = get_args(Template)
BUDGETS: tuple[Budget, ...] = get_args(Budget)
MAX_TEXT = 1000  # characters of a question, directive or topic
MAX_PER_PROJECT = 50  # directives, and likewise mental models and global directives
_DASHES = "(?:--|－－|[—–]{1,2})"  # a phone turns two hyphens into a dash
_BUDGET_FLAG = re.compile(
    rf"\s?(?<![a-z0-9`-]){_DASHES}(?:budget|ｂｕｄｇｅｔ)(?![a-z-])[\s=＝:：]*([a-zａ-ｚ]*)", re.I
)
# Only before the text, which may itself mention `npm install --global`. A priority may come first.
_GLOBAL_FLAG = re.compile(rf"^(-?\d+\s+)?{_DASHES}(?:global|ｇｌｏｂａｌ)(?:\s+|$)", re.I)
USER_FLAG = re.compile(rf"{_DASHES}(?:user|ｕｓｅｒ)(?!\S)", re.I)
_DIRECTIVES = Subcommands(
    with_text=("add",), with_number=("on", "off", "remove"), number_first=True
)
_MENTAL = Subcommands(
    with_text=("add",),
    with_number=("show", "refresh", "remove"),
    synonyms={"": "show"},
    number_first=True,
)


@dataclass(frozen=True)
class _Asked:
    """What follows `!reflect`."""

    question: str
    template: Template
    budget: Budget

    def inquiry(self, lane: Lane, place: int, user: int, now: float) -> Inquiry:
        return Inquiry(
            lane.project, lane.id, place, user, now, self.question, self.template, self.budget
        )


async def reflect(ctx: MessageContext) -> None:
    if isinstance(asked := _parse(ctx.argument), Notice):
        await ctx.reply(asked)
    else:
        await _queue(ctx, asked)


async def prepare_scheduled(_app: AppContext, argument: str) -> ScheduledRun | Notice:
    """`!reflect` for a schedule. A run is skipped while the same reflection is still waiting."""
    if isinstance(asked := _parse(argument), Notice):
        return asked

    async def run(tx: Transaction, lane: Lane, place: int, user: int) -> None:
        waiting = [one for one in await Inquiries(tx).waiting() if one.lane == lane.id]
        if asked not in (_Asked(one.question, one.template, one.budget) for one in waiting):
            await Inquiries(tx).put(asked.inquiry(lane, place, user, tx.now))

    return run


async def _queue(ctx: MessageContext, asked: _Asked, model: MentalModel | None = None) -> None:
    """Store the inquiry. Its answer becomes the text of `model`, which is stored if it is new."""
    lane_id = ctx.found_lane.id if ctx.found_lane else ctx.binding and ctx.binding.chat
    assert lane_id
    async with ctx.mark_handled() as tx:
        lane = await tx.lanes.get(lane_id)
        inquiry = asked.inquiry(lane, ctx.message.place, ctx.message.user, tx.now)
        if model:
            inquiry = replace(inquiry, model=model.id or (await MentalModels(tx).put(model)).id)
        await Inquiries(tx).put(inquiry)
    await ctx.app.surface.acknowledge(ctx.message)


def _parse(typed: str) -> _Asked | Notice:
    """The argument of `!reflect`, or why it is refused."""
    flags = list(_BUDGET_FLAG.finditer(typed))
    budget = next((b for b in BUDGETS if flags and b == grammar.key(flags[0][1])), None)
    if flags and (len(flags) > 1 or budget is None):
        return MemoryNote("bad_budget")
    template, question = _option(_BUDGET_FLAG.sub("", typed), TEMPLATES)
    if budget is None:
        budget, question = _option(question, BUDGETS)
    if template is None:  # the two may come in either order
        template, question = _option(question, TEMPLATES)
    template = template or "raw"
    if not question and template in ("raw", "history"):
        return Misused("reflect")
    if len(question) > MAX_TEXT:
        return MemoryNote("too_long", str(MAX_TEXT))
    default_budget: Budget = "high" if template in ("weekly", "conflicts") else "mid"
    return _Asked(question, template, budget or default_budget)


def _option(typed: str, choices: tuple[T, ...]) -> tuple[T | None, str]:
    """The choice that the text begins with, and the rest."""
    for choice in choices:
        if (rest := grammar.after(choice, typed)) is not None and not re.match(r"[-_]", rest):
            return choice, "" if grammar.is_blank(rest) else rest.lstrip(":： ").strip()
    return None, typed.strip()


async def directives(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        table = Directives(tx)
        notice = await _change_directives(table, ctx) if ctx.argument.strip() else None
        listed = tuple(await table.of(ctx.project))
        listing = DirectiveList(listed) if listed else MemoryNote("no_directives")
        await tx.outbox.add(ctx.message.place, notice or listing)


def split_global(operand: str) -> tuple[str, bool]:
    """What follows `add` without its `--global`, and whether it had one."""
    text, count = _GLOBAL_FLAG.subn(r"\1", operand.strip())
    return text, bool(count)


async def _change_directives(table: Directives, ctx: MessageContext) -> Notice | None:
    """Add, switch or remove a directive. Returns a notice only if that was refused."""
    known = {directive.id: directive for directive in await table.of(ctx.project)}
    if (subcommand := _DIRECTIVES.parse(ctx.argument)) is None:
        return Misused("directives")
    if subcommand.verb == "add":
        text, is_global = split_global(subcommand.operand)
        owner = EVERY_PROJECT if is_global else ctx.project
        if not (text := text.strip()):
            return Misused("directives")
        weighted = re.fullmatch(r"(-?\d{1,4})\s+(.+)", text, re.S)
        priority, text = (int(weighted[1]), weighted[2]) if weighted else (0, text)
        if not (refusal := _over_limit(text, sum(d.project == owner for d in known.values()))):
            await table.put(Directive(owner, text, priority))
        return refusal
    verb, number = subcommand.verb, subcommand.number
    if number not in known:
        return MemoryNote("unknown", str(number))
    if verb == "remove":
        await table.delete(number)
    else:
        await table.update(known[number], active=verb == "on")
    return None


async def mental(ctx: MessageContext) -> None:
    async with ctx.app.store.transaction() as tx:
        known = {model.id: model for model in await MentalModels(tx).of(ctx.project)}
    if not ctx.argument.strip():
        rows = tuple([await _row(ctx.app, model, "") for model in known.values()])
        await ctx.reply(ModelList(rows) if rows else MemoryNote("no_models"))
    elif (subcommand := _MENTAL.parse(ctx.argument)) is None:
        await ctx.reply(Misused("mental"))
    elif subcommand.verb == "add":
        query = subcommand.operand
        same = next((m for m in known.values() if grammar.key(m.query) == grammar.key(query)), None)
        if not same and (refusal := _over_limit(query, len(known))):
            await ctx.reply(refusal)
        else:
            await _write(ctx, same or MentalModel(ctx.project, query))
    elif (number := subcommand.number) not in known:
        await ctx.reply(MemoryNote("unknown", str(number)))
    elif subcommand.verb == "refresh":
        await _write(ctx, known[number])
    elif subcommand.verb == "remove":
        async with ctx.mark_handled() as tx:
            await MentalModels(tx).delete(number)
            await tx.outbox.add(ctx.message.place, MemoryNote("removed"))
    else:
        await ctx.reply(ModelList((await _row(ctx.app, known[number], known[number].text),)))


async def _write(ctx: MessageContext, model: MentalModel) -> None:
    await _queue(ctx, _Asked(model.query, "raw", "high"), model)


async def _row(app: AppContext, model: MentalModel, text: str) -> ModelRow:
    if not model.text:
        return ModelRow(model.id, model.query, "empty")
    return ModelRow(model.id, model.query, "stale" if await is_stale(app, model) else "fresh", text)


def _over_limit(text: str, count: int) -> Notice | None:
    if len(text) > MAX_TEXT:
        return MemoryNote("too_long", str(MAX_TEXT))
    return MemoryNote("too_many", str(MAX_PER_PROJECT)) if count >= MAX_PER_PROJECT else None
