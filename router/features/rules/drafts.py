"""Turns drafts into rules, and asks the user when one conflicts with an existing rule."""

from __future__ import annotations

from dataclasses import replace
from typing import get_args

from router.api import Files, Transaction, events
from router.features.rules import levels
from router.features.rules.analysis import conflicts
from router.features.rules.library import REMOVED, Library
from router.features.rules.notices import RuleNews, RuleNote, RuleOffered, RuleView
from router.features.rules.rule import Rule, body_for, iso_time
from router.features.rules.store import Draft, Drafts

CHOICES: dict[str, levels.Choice] = {c: c for c in get_args(levels.Choice)} | {"keep": "drop"}


def new_rule(kind: str, text: str, now: float, **fields: object) -> Rule:
    """Make a rule that has the fields Canon expects. Empty values in `fields` are left out."""
    usual = {"type": kind, "id": "", "date": iso_time(now)[:10], "level": "soft"}
    counts = {"hit_count": 0, "false_positives": 0, "source_ids": [], "keywords": [], "tags": []}
    given = {name: value for name, value in fields.items() if value}
    return Rule(kind, usual | given | counts, body_for(text))


def apply_choice(
    library: Library, rule: Rule, old: Rule | None, choice: levels.Choice, files: Files
) -> Rule | None:
    """Carry out the user's choice. Returns the resulting rule, or None if it was dropped."""
    if choice == "drop":
        return None
    if old and choice == "merge":
        return library.change(old.id, lambda fresh: levels.merged(fresh, rule), files)
    if old and choice == "replace":
        # The new one is written first, so that a crash cannot leave neither.
        added = library.add(rule, files)
        library.retire(old, REMOVED, files)
        return added
    return library.add(rule, files)


async def save(tx: Transaction, library: Library, draft: Draft) -> Draft:
    """Store the draft, with the id of the rule that it now conflicts with."""
    conflict = library.conflict(draft.rule)
    return await Drafts(tx).put(replace(draft, conflict=conflict.id if conflict else ""))


async def offer(tx: Transaction, library: Library, draft: Draft, place: int) -> None:
    await tx.outbox.add(place, _offer_notice(tx, library, draft), edit_key=f"draft:{draft.id}")


async def decide(
    tx: Transaction, library: Library, draft: Draft, choice: levels.Choice, place: int
) -> RuleNews | RuleNote | None:
    """Apply a choice to a draft. If there is a conflict to settle first, ask and return None."""
    current = await save(tx, library, draft)
    old = library.rules.get(current.conflict)
    if old and choice != "drop" and (choice == "adopt" or old.id != draft.conflict):
        await offer(tx, library, current, place)
        return None
    if old and choice == "merge" and not levels.can_merge(old, draft.rule):
        return RuleNote("unmergeable")
    made = await close(tx, library, current, choice if old or choice == "drop" else "adopt")
    if made and choice != "both":
        await warn_of_contradiction(tx, library, made, place)
    return RuleNews("added", RuleView.of(made, tx.now)) if made else RuleNote("dropped")


async def warn_of_contradiction(tx: Transaction, library: Library, rule: Rule, place: int) -> None:
    """For a rule that is in the library already, so that there is no draft to choose about."""
    if other := library.contradiction(rule):
        await tx.outbox.add(place, RuleNote("contradicts", other.id))


async def close(
    tx: Transaction, library: Library, draft: Draft, choice: levels.Choice
) -> Rule | None:
    """Apply the choice, close the draft and update its message. Returns the resulting rule."""
    notice = replace(_offer_notice(tx, library, draft), choice=choice)
    made = apply_choice(library, draft.rule, library.rules.get(draft.conflict), choice, tx.files)
    await Drafts(tx).update(draft, open=False)
    await tx.outbox.revise(f"draft:{draft.id}", notice)
    if made:
        await tx.events.add(events.RuleAdded(made.text, made.id, draft.source))
    return made


def _offer_notice(tx: Transaction, library: Library, draft: Draft) -> RuleOffered:
    old = library.rules.get(draft.conflict)
    return RuleOffered(
        draft.id,
        RuleView.of(draft.rule, tx.now, draft.name),
        RuleView.of(old, tx.now) if old else None,
        contradicts=old is not None and conflicts.contradict(old, draft.rule),
    )
