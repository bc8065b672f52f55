"""The commands `!remember`, `!monitor` and `!rules`."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from router.api import MessageContext, Misused, Notice, Subcommands, Transaction, grammar
from router.features.rules import drafts, levels, options
from router.features.rules.analysis import wording
from router.features.rules.enforcement import hits
from router.features.rules.library import REMOVED, Library
from router.features.rules.notices import RuleList, RuleNews, RuleNote, RulesBroken, RuleView
from router.features.rules.rule import LEVELS, Rule, body_for
from router.features.rules.store import Draft, Drafts, Hits

Handler = Callable[[Transaction, Library, MessageContext], Awaitable[Notice | None]]

_LISTINGS = ("", "all", "drafts")
_VERBS = (*LEVELS, *drafts.CHOICES, "pin", "unpin", "remove", "veto", "right", "show")
_SUBCOMMANDS = Subcommands(
    alone=(*_LISTINGS, *_VERBS),
    synonyms={
        **dict.fromkeys(("删除", "刪除", "delete"), "remove"),
        **{"固定": "pin", "取消固定": "unpin", "硬性": "hard", "软性": "soft", "误报": "veto"},
        **{"采纳": "adopt", "丢弃": "drop", "替换": "replace", "合并": "merge", "都保留": "both"},
        **{"保留旧的": "keep", "确实违规": "right", "草稿": "drafts", "全部": "all", "list": ""},
    },
)
_MAX_ID_WORDS = 12  # in an id, which may be a file's name


async def answer(handler: Handler, library: Library, ctx: MessageContext) -> None:
    """Run a handler on the refreshed library, and post its notice or the user's mistake."""
    async with ctx.mark_handled() as tx:
        library.refresh()
        try:
            notice = await handler(tx, library, ctx)
        except options.BadFlagError as error:
            notice = RuleNote("bad_flag", str(error))
        except ValueError as error:
            notice = RuleNote("bad", str(error))
        if notice:
            await tx.outbox.add(ctx.message.place, notice)


async def remember(
    level: str, tx: Transaction, library: Library, ctx: MessageContext
) -> Notice | None:
    given = options.read(ctx.argument, tx.now)
    if not given.text:
        return RuleNote("no_text")
    fields = {"level": level, "project": ctx.project} | given.fields
    kind = given.kind or ("gap" if fields.get("require") else "ban")
    if not fields.keys() & {"match", "paths", "require", "reply"}:
        fields["match" if kind == "ban" else "require"] = _pattern_in(
            given.text, kind, fields["level"]
        )
    rule = drafts.new_rule(kind, given.text, tx.now, **fields)
    draft = await drafts.save(tx, library, Draft.of("user", rule))
    return await drafts.decide(tx, library, draft, "adopt", ctx.message.place)


def _pattern_in(text: str, kind: str, level: object) -> str:
    if kind != "ban":
        return wording.required(text)
    # A rule that only counts may count anything, unless its text reads as a ban or a duty.
    is_only_counted = level == "monitor" and not wording.kind_of(text)
    return wording.forbidden(text) or (wording.sole_fragment(text) if is_only_counted else "")


async def rules(tx: Transaction, library: Library, ctx: MessageContext) -> Notice | None:
    subcommand = _SUBCOMMANDS.parse(ctx.argument)
    if subcommand and subcommand.verb in _LISTINGS:
        return await _listing(tx, library, ctx, subcommand.verb)
    name, rest = _name_and_rest(library, ctx.argument.strip())
    if rule := library.find(name):
        notice = await _on_rule(tx, library, rule, rest)
        if isinstance(notice, RuleNews) and notice.why == "changed":
            changed = library.rules[rule.id]
            await drafts.warn_of_contradiction(tx, library, changed, ctx.message.place)
        return notice
    number = re.fullmatch(r"d([0-9]{1,9})", grammar.key(name))
    if not (number and (draft := await Drafts(tx).find(int(number[1]))) and draft.open):
        return RuleNote("unknown", grammar.clean_name(name))
    verb = _verb(rest) or ""
    if choice := drafts.CHOICES.get("drop" if verb == "remove" else verb):
        return await drafts.decide(tx, library, draft, choice, ctx.message.place)
    await drafts.offer(tx, library, await drafts.save(tx, library, draft), ctx.message.place)
    return None


def _verb(typed: str) -> str | None:
    subcommand = _SUBCOMMANDS.parse(typed)
    return subcommand.verb if subcommand else None


def _name_and_rest(library: Library, typed: str) -> tuple[str, str]:
    """Split the argument into the name of a rule or draft, which may have spaces, and the rest."""
    ends = [word.end() for word in re.finditer(r"\S+", typed)][:_MAX_ID_WORDS]
    if len(ends) > 1 and _verb(typed[: ends[0]]) in _VERBS:  # the verb may as well come first
        return typed[ends[0] :], typed[: ends[0]]
    end = next((end for end in reversed(ends) if library.find(typed[:end])), ends[0])
    return typed[:end], typed[end:]


async def _listing(tx: Transaction, library: Library, ctx: MessageContext, which: str) -> Notice:
    def is_wanted(rule: Rule) -> bool:
        return which == "all" or rule.covers(ctx.project)

    waiting = [draft for draft in await Drafts(tx).waiting() if is_wanted(draft.rule)]
    if which == "drafts":
        shown = [RuleView.of(draft.rule, tx.now, draft.name) for draft in waiting]
        return RuleList("drafts", tuple(shown)) if shown else RuleNote("no_drafts")
    if library.broken:
        await tx.outbox.add(ctx.message.place, RulesBroken.of(library.broken))
    shown = [RuleView.of(rule, tx.now) for rule in library.rules.values() if is_wanted(rule)]
    shown.sort(key=lambda rule: (not rule.flags, len(rule.id), rule.id))
    return RuleList("rules", tuple(shown), len(waiting)) if shown or waiting else RuleNote("none")


async def _on_rule(tx: Transaction, library: Library, rule: Rule, typed: str) -> Notice:
    """Carry out a verb, or apply flags, on one rule."""
    match verb := _verb(typed):
        case "" | "show":
            return RuleNews("shown", RuleView.of(rule, tx.now))
        case "remove":
            library.retire(rule, REMOVED, tx.files)
            return RuleNote("removed", rule.id)
        case "veto" | "right":
            if not (hit := await Hits(tx).latest_unjudged(rule.id)):
                return RuleNote("no_hit")
            notice = await hits.judge(tx, library, hit, "veto" if verb == "veto" else "right")
            return notice or RuleNote("noted")
        case "pin" | "unpin":
            given = options.RuleOptions(
                fields={"pinned": verb == "pin", "marked_for_removal": None}
            )
        case _ if verb in LEVELS:
            given = options.RuleOptions(fields={"level": verb})
        case _:
            given = options.read(typed, tx.now)
            # New text must follow `text`, or a mistyped verb would become the rule's text.
            new_text = Subcommands(with_text=("text",)).parse(given.text)
            if given.kind or (given.text and not new_text):
                return Misused("rules")
            given.text = new_text.operand if new_text else ""
    changed = library.change(rule.id, lambda fresh: _changed(fresh, given, tx.now), tx.files)
    return (
        RuleNews("changed", RuleView.of(changed, tx.now))
        if changed
        else RuleNote("unknown", rule.id)
    )


def _changed(rule: Rule, given: options.RuleOptions, now: float) -> Rule:
    if level := next((level for level in LEVELS if level == given.fields.get("level")), None):
        rule = levels.set_level(rule, level, "set by the user", now)
    return replace(rule, body=body_for(given.text) if given.text else rule.body).with_fields(
        **given.fields
    )
