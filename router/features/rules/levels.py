"""Lowers a rule's level after false alarms, raises it after corrections, and merges rules."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from router.api import DAY
from router.features.rules.rule import LEVELS, Level, Rule, iso_time, next_level

TO_SOFT, TO_MONITOR, TO_REMOVE = 3, 5, 10  # vetoes in a row
RESTORE_WITHIN, STALE_AFTER, NOISY = 7 * DAY, 180 * DAY, 0.3
MAX_HISTORY = 50

Flag = Literal["noisy", "stale", "no_correction", "no_text", "marked"]
Choice = Literal["adopt", "drop", "replace", "merge", "both"]


def after_hit(rule: Rule, now: float) -> Rule:
    return rule.with_fields(hit_count=rule.front_matter.hit_count + 1, last_triggered=iso_time(now))


def after_veto(rule: Rule, calls: int, in_a_row: int, now: float) -> Rule:
    """The rule after a false alarm, which counts for all its `calls` in that task."""
    front_matter = rule.front_matter
    rule = rule.with_fields(false_positives=front_matter.false_positives + calls)
    if front_matter.pinned:
        return rule
    ceiling: Level = (
        "monitor" if in_a_row >= TO_MONITOR else "soft" if in_a_row >= TO_SOFT else "hard"
    )
    if LEVELS.index(ceiling) < LEVELS.index(front_matter.level):
        rule = _with_level(
            rule, ceiling, f"{in_a_row} false alarms in a row", now, "downgrade_history"
        )
        was = front_matter.lowered_from if _is_restorable(front_matter.lowered_at, now) else None
        rule = rule.with_fields(lowered_from=was or front_matter.level, lowered_at=iso_time(now))
    if in_a_row >= TO_SOFT:
        rule = rule.with_fields(raised_for=None)
    return rule.with_fields(marked_for_removal=True) if in_a_row >= TO_REMOVE else rule


def after_confirmation(rule: Rule, now: float) -> Rule:
    """The rule after a confirmed violation, which undoes a recent lowering."""
    front_matter, rule = rule.front_matter, rule.with_fields(marked_for_removal=None)
    if front_matter.lowered_from and _is_restorable(front_matter.lowered_at, now):
        return set_level(rule, front_matter.lowered_from, "a confirmed violation", now)
    return rule


def after_repeat(rule: Rule, iteration: str, now: float) -> Rule:
    """The rule after the user repeats its correction: raised for `iteration`, then for good."""
    level = rule.front_matter.level
    if (restored := after_confirmation(rule, now)).front_matter.level != level or not rule.text:
        return restored
    if rule.level_in() in ("meta", "hard"):
        return restored
    if rule.front_matter.raised_for:
        return set_level(rule, next_level(level), "corrected a second time", now)
    noted = _with_level(restored, next_level(level), f"corrected again; for {iteration} only", now)
    return noted.with_fields(level=level, raised_for=iteration)


def set_level(rule: Rule, level: Level, reason: str, now: float) -> Rule:
    """The rule at this level, with any temporary raising or lowering cleared."""
    if level != rule.front_matter.level:
        rule = _with_level(rule, level, reason, now)
    return rule.with_fields(
        lowered_from=None, lowered_at=None, raised_for=None, marked_for_removal=None
    )


def can_merge(old: Rule, new: Rule) -> bool:
    """Whether merging loses no match. A pattern and a path, say, would then both be needed."""
    is_same_shape = list(map(bool, old.matcher)) == list(map(bool, new.matcher))
    if old.require and new.require and old.require != new.require:
        return False  # either step would then do for both
    if old.canon.conditions != new.canon.conditions:
        return False  # one would then apply only under the other's conditions
    is_same_kind = (old.kind == "ban") == (new.kind == "ban")
    return new.is_advisory or (is_same_kind and (old.is_advisory or is_same_shape))


def merged(old: Rule, new: Rule) -> Rule:
    """One rule with what both say and match, the stricter level and the later expiry."""

    def either(one: str, other: str) -> str | None:
        if one and other and one != other:
            return f"(?:{one})|(?:{other})"
        return one or other or None

    first, second = old.front_matter, new.front_matter
    protected = (*old.canon.protection_paths, *new.canon.protection_paths)
    ends = (first.expires_at, second.expires_at)
    fixes = "\n".join((first.correction_template, second.correction_template)).splitlines()
    text = "" if new.text in old.text else f"\n\n{new.text}"
    both = replace(old, body=f"{old.body.rstrip()}{text}\n").with_fields(
        match=either(first.match, second.match),
        reply=either(old.reply, new.reply),
        require=either(first.require, second.require),
        paths=list(dict.fromkeys([*first.paths, *second.paths])) or None,
        protection_paths=list(dict.fromkeys(protected)) or None,
        level=max(first.level, second.level, key=LEVELS.index),
        correction_template="\n".join(dict.fromkeys(filter(None, fixes))),
        project=(second.project and first.project) or None,
        expires_at=iso_time(max(ends)) if all(ends) else None,
    )
    # If its body is only background, an instruction that stood there moves to the correction.
    fix = both.front_matter.correction_template
    said = f"{both.instruction}\n{fix}"
    moved = dict.fromkeys(r.instruction for r in (old, new) if r.instruction not in said)
    if not (both.background and moved):
        return both
    return both.with_fields(correction_template="\n".join((*moved, fix)))


def flags(rule: Rule, now: float) -> tuple[Flag, ...]:
    """The warnings that `!rules` shows beside this rule."""
    front_matter = rule.front_matter
    is_enforced = not rule.is_advisory and rule.level_in() != "meta"
    is_blocking = is_enforced and rule.level_in() == "hard"
    last = front_matter.last_triggered or front_matter.date
    found: dict[Flag, object] = {
        "noisy": front_matter.false_positives > NOISY * front_matter.hit_count,
        "stale": is_enforced and last and now - last >= STALE_AFTER,
        "no_correction": is_blocking and not front_matter.correction_template,
        "no_text": not rule.text,
        "marked": front_matter.marked_for_removal,
    }
    return tuple(flag for flag, holds in found.items() if holds)


def corrections_needed(setting: int | Literal["adaptive"], last_month: int) -> int:
    """How many corrections turn a draft into a rule: fewer for a user who corrects often."""
    if setting != "adaptive":
        return setting
    return 2 if last_month >= 30 else 3 if last_month >= 8 else 6


def _is_restorable(lowered_at: float, now: float) -> bool:
    return now - lowered_at <= RESTORE_WITHIN


def _with_level(rule: Rule, level: Level, reason: str, now: float, *also_in: str) -> Rule:
    """The rule at `level`, with the change logged in `level_history` and in `also_in`."""
    entry = {
        "from": rule.front_matter.level,
        "to": level,
        "reason": reason,
        "date": iso_time(now)[:10],
    }
    histories = {}
    for name in ("level_history", *also_in):
        before = rule.fields.get(name) or []
        earlier = before if isinstance(before, list) else [before]
        histories[name] = [*earlier, entry][-MAX_HISTORY:]
    return rule.with_fields(level=level, **histories)
