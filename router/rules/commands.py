"""What the user types and presses to make, judge and change rules."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Literal, get_args

from router import grammar
from router.calls import Call
from router.core import Core
from router.messages import Press
from router.notices import Brief, Misused, Notice
from router.rules import drafts, life, wishes
from router.rules.library import REMOVED, Library
from router.rules.notices import Broken, RuleHit, RuleList, RuleNews, RuleNote, RulesBroken, Shown
from router.rules.rule import LEVELS, Rule, body_for
from router.rules.store import Draft, Drafts, Hit, Hits
from router.store.database import Transaction

CHOICES: dict[str, life.Choice] = {choice: choice for choice in get_args(life.Choice)} | {
    "keep": "drop"
}
_VERBS = (*LEVELS, *CHOICES, "pin", "unpin", "remove", "veto", "right", "show")


async def remember(library: Library, level: str, call: Call) -> None:
    async with call.settle() as tx:
        library.refresh()
        try:
            notice = await _remember(tx, library, level, call)
        except ValueError as error:
            notice = _refusal(error)
        if notice:
            await tx.outbox.add(call.message.place, notice)


async def _remember(tx: Transaction, library: Library, level: str, call: Call) -> Notice | None:
    wish = wishes.read(call.argument, tx.now)
    if not wish.text:
        return RuleNote("no_text")
    fields = {"level": level, "project": call.project} | wish.fields
    if not fields.keys() & {"match", "paths", "require"}:
        fields["match"] = wishes.matcher_in(wish.text)
    rule = drafts.new_rule(
        wish.kind or ("gap" if "require" in fields else "ban"), wish.text, tx.now, **fields
    )
    draft = await drafts.keep(tx, library, Draft("user", rule.folder, "", rule.dumped()))
    return await _decide(tx, library, draft, "adopt", call.message.place)


async def rules(library: Library, call: Call) -> None:
    async with call.settle() as tx:
        library.refresh()
        try:
            notice = await _rules(tx, library, call)
        except ValueError as error:
            notice = _refusal(error)
        library.write_index()
        if notice:
            await tx.outbox.add(call.message.place, notice)


async def _rules(tx: Transaction, library: Library, call: Call) -> Notice | None:
    name, rest = [*call.argument.split(maxsplit=1), "", ""][:2]
    if grammar.key(name) in _VERBS and rest.strip():  # the verb may as well come first
        name, rest = rest.strip(), name
    verb, place = grammar.key(rest), call.message.place
    if not name or grammar.key(name) in ("all", "drafts"):
        return await _listing(tx, library, call, grammar.key(name))
    if rule := library.find(name):
        return await _on_rule(tx, library, rule, verb, rest)
    number = re.fullmatch(r"d(\d{1,9})", grammar.key(name))
    if not (number and (draft := await Drafts(tx).find(int(number[1]))) and draft.open):
        return RuleNote("unknown", grammar.name_in(name))
    if verb in CHOICES:
        return await _decide(tx, library, draft, CHOICES[verb], place)
    await drafts.offer(tx, library, await drafts.keep(tx, library, draft), place)
    return None


async def _listing(tx: Transaction, library: Library, call: Call, which: str) -> Notice:
    waiting = [
        d for d in await Drafts(tx).waiting() if which == "all" or d.rule.covers(call.project)
    ]
    if which == "drafts":
        shown = tuple(Shown.of(draft.rule, tx.now, draft.name) for draft in waiting)
        return RuleList("drafts", shown) if shown else RuleNote("no_drafts")
    if library.broken:
        await tx.outbox.add(
            call.message.place, RulesBroken(tuple(Broken(*b) for b in library.broken.items()))
        )
    found = [r for r in library.rules.values() if which == "all" or r.covers(call.project)]
    shown = tuple(
        sorted((Shown.of(rule, tx.now) for rule in found), key=lambda rule: not rule.flags)
    )
    return RuleList("rules", shown, len(waiting)) if shown or waiting else RuleNote("none")


async def _on_rule(tx: Transaction, library: Library, rule: Rule, verb: str, typed: str) -> Notice:
    match verb:
        case "" | "show":
            return RuleNews("shown", Shown.of(rule, tx.now))
        case "remove":
            library.retire(rule, REMOVED)
            return RuleNote("removed", rule.id)
        case "veto" | "right":
            hit = await Hits(tx).latest_unjudged(rule.id)
            return (
                await _judge(tx, library, hit, verb) or RuleNote("noted")
                if hit
                else RuleNote("no_hit")
            )
        case "pin" | "unpin":
            wish = wishes.Wish(fields={"pinned": verb == "pin", "marked_for_removal": None})
        case _ if verb in LEVELS:
            wish = wishes.Wish(fields={"level": verb})
        case _:
            wish = wishes.read(typed, tx.now)
            if wish.kind or not (
                wish.fields or len(wish.text.split()) > 1 or not wish.text.isascii()
            ):
                return Misused("rules")  # a mistyped verb must not become the rule's text

    def change(fresh: Rule) -> Rule:
        level = next((known for known in LEVELS if known == wish.fields.get("level")), None)
        fresh = life.set_level(fresh, level, "set by the user", tx.now) if level else fresh
        fresh = replace(fresh, body=body_for(wish.text)) if wish.text else fresh
        return fresh.with_fields(**wish.fields)

    changed = library.change(rule.id, change)
    return (
        RuleNews("changed", Shown.of(changed, tx.now)) if changed else RuleNote("unknown", rule.id)
    )


async def _decide(
    tx: Transaction, library: Library, draft: Draft, choice: life.Choice, place: int
) -> Notice | None:
    current = await drafts.keep(tx, library, draft)
    # A conflict that the user has not chosen about is put to them first.
    if (
        choice != "drop"
        and current.conflict
        and (choice == "adopt" or current.conflict != draft.conflict)
    ):
        await drafts.offer(tx, library, current, place)
        return None
    made = await drafts.close(tx, library, current, choice)
    return RuleNews("added", Shown.of(made, tx.now)) if made else RuleNote("dropped")


async def _judge(
    tx: Transaction, library: Library, hit: Hit, judged: Literal["veto", "right"]
) -> Notice | None:
    await Hits(tx).update(hit, judged=judged)
    if (letter := await tx.outbox.card(f"hit:{hit.id}")) and isinstance(letter.notice, RuleHit):
        await tx.outbox.revise(f"hit:{hit.id}", replace(letter.notice, judged=judged))
    running, before = await Hits(tx).vetoes_running(hit), library.rules.get(hit.rule)
    after = library.change(
        hit.rule,
        lambda rule: (
            life.vetoed(rule, running, tx.now) if judged == "veto" else life.confirmed(rule, tx.now)
        ),
    )
    library.write_index()
    if not (before and after):
        return None
    if after.front.level != before.front.level:
        return RuleNews("lowered" if judged == "veto" else "restored", Shown.of(after, tx.now))
    is_marked = after.front.marked_for_removal and not before.front.marked_for_removal
    return RuleNews("marked", Shown.of(after, tx.now)) if is_marked else None


async def on_press(library: Library, core: Core, press: Press) -> Notice | None:
    verb, ref = press.action.verb.removeprefix("rule_"), press.action.ref
    async with core.store.transaction() as tx:
        library.refresh()
        try:
            if verb in CHOICES and (draft := await Drafts(tx).find(ref)) and draft.open:
                notice = await _decide(tx, library, draft, CHOICES[verb], press.place)
            elif verb not in CHOICES and (hit := await Hits(tx).find(ref)) and not hit.judged:
                notice = await _judge(tx, library, hit, "veto" if verb == "veto" else "right")
            else:
                return Brief("too_late")
        except ValueError as error:
            return _refusal(error)
        if isinstance(notice, RuleNews):
            await tx.outbox.add(press.place, notice)
    return None


def _refusal(error: ValueError) -> Notice:
    return RuleNote("bad_flag" if isinstance(error, wishes.BadFlagError) else "bad", str(error))
