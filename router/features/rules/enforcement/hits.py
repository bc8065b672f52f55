"""Counts and shows a rule's hits, and records the user's verdict: a veto is a false alarm."""

from __future__ import annotations

import logging
from dataclasses import replace
from functools import partial
from typing import Literal

from router.api import Task, Transaction
from router.features.rules import levels
from router.features.rules.library import Library
from router.features.rules.notices import RuleHit, RuleNews, RuleView
from router.features.rules.rule import BrokenRuleError, Rule
from router.features.rules.store import Hit, Hits

log = logging.getLogger(__name__)

Verdict = Literal["veto", "right"]
Effect = Literal["hard", "soft", "monitor", "unmet", "reply_soft"]


async def count(tx: Transaction, library: Library, task: Task, rule: Rule) -> None:
    try:
        library.change(rule.id, partial(levels.after_hit, now=tx.now), tx.files)
    except (OSError, BrokenRuleError) as error:  # the rule is still enforced
        log.warning("a hit of rule %s was not counted: %s", rule.id, error)
    hit = await Hits(tx).in_task(rule.id, task.id) or Hit(rule.id, task.id)
    await Hits(tx).put(replace(hit, calls=hit.calls + 1))


async def show(tx: Transaction, task: Task, rule: Rule, tool_call: str, effect: Effect) -> None:
    """Tell the user of a hit, once per task.

    A monitor rule is silent, unless false alarms lowered it: then the user needs the buttons to
    restore it.
    """
    hit = await Hits(tx).in_task(rule.id, task.id)
    assert hit
    is_quiet = effect == "monitor" and not rule.front_matter.lowered_from
    if not (is_quiet or await tx.outbox.by_edit_key(f"hit:{hit.id}")):
        await post(tx, task, rule, RuleHit(effect, 0, rule.id, rule.text, tool_call))


async def post(
    tx: Transaction, task: Task, rule: Rule, notice: RuleHit, later_key: str | None = None
) -> str:
    """Post a hit's card, and return its edit key. Only its first card asks for a verdict."""
    hit = await Hits(tx).in_task(rule.id, task.id)
    assert hit
    edit_key = f"hit:{hit.id}"
    if await tx.outbox.by_edit_key(edit_key):
        edit_key = later_key or f"{edit_key}:{notice.why}"
    elif not rule.is_checklist_item:
        notice = replace(notice, hit=hit.id)
    await tx.outbox.add(task.place, notice, edit_key=edit_key)
    return edit_key


async def judge(tx: Transaction, library: Library, hit: Hit, verdict: Verdict) -> RuleNews | None:
    """Record the verdict. Returns a notice if the rule changed level or was marked for removal."""
    await Hits(tx).update(hit, judged=verdict)
    await tx.outbox.revise_each(f"hit:{hit.id}", judged=verdict)
    if verdict == "veto":
        in_a_row = await Hits(tx).consecutive_vetoes(hit)
        edit = partial(levels.after_veto, calls=hit.calls, in_a_row=in_a_row, now=tx.now)
    else:
        edit = partial(levels.after_confirmation, now=tx.now)
    before = library.rules.get(hit.rule)
    after = library.change(hit.rule, edit, tx.files)
    if not (before and after):
        return None
    if after.front_matter.marked_for_removal and not before.front_matter.marked_for_removal:
        return RuleNews("marked", RuleView.of(after, tx.now))
    here = before.front_matter.raised_for
    if after.level_in(here) != before.level_in(here):
        return RuleNews("lowered" if verdict == "veto" else "restored", RuleView.of(after, tx.now))
    return None
