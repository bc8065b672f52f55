"""Lists the rules in the agent's system prompt, and tells the user of those that do not fit."""

from __future__ import annotations

from collections.abc import Mapping

from relay.runs import digest
from router.api import AppContext, Lane, PromptEntry, PromptSection
from router.features.rules.enforcement.enforcer import iteration_of
from router.features.rules.library import Library
from router.features.rules.notices import RulesLeftOut
from router.features.rules.rule import Rule
from router.features.rules.store import Drafts

MAX_SECTION, MAX_LINE = 20_000, 600  # characters
_OPENING = """\
# The user's rules
When the user corrects how you work ("记住，以后别…", "never…"), do as they say, and \
call `propose_rule`. If a rule or draft below says it already, cite its id in `repeats`."""


async def instructions(library: Library, app: AppContext, lane: Lane) -> list[PromptSection]:
    """The section of the system prompt that lists this lane's rules and drafts."""
    here = iteration_of(lane)
    async with app.store.transaction() as tx:
        library.refresh()
        rules = [
            rule
            for rule in library.rules.values()
            if rule.covers(lane.project)
            and rule.level_in(here) in ("soft", "hard")
            and not rule.has_expired(tx.now)
        ]
        rules.sort(key=lambda rule: (rule.level_in(here) != "hard", rule.id))
        needed = {r.id: _instruction(r) for r in rules if _depends_on_prompt(r)}
        others = {r.id: _instruction(r)[:MAX_LINE] for r in rules if r.id not in needed}
        for draft in await Drafts(tx).waiting("claude"):
            if draft.rule.covers(lane.project):
                others[draft.name] = f"(a draft) {draft.rule.text[:MAX_LINE]}"
        longer = {
            r.id: f"{_instruction(r)} Background: {r.background}" for r in rules if r.background
        }
        lines = _lines_that_fit(needed | others, longer)
        left_out = tuple(name for name in needed if name not in lines)
        mark = f"rules.left_out:{lane.project}:{digest(' '.join(left_out))}"
        if left_out and await tx.marks.set_once(mark):
            await tx.outbox.add(lane.place or lane.channel, RulesLeftOut(len(left_out), left_out))
    in_force = {rule.id for rule in rules}
    entries = tuple(PromptEntry(line, name, name in in_force) for name, line in lines.items())
    forms = (*(needed | others).items(), *longer.items())
    unlisted = tuple(digest(_line(name, text)) for name, text in forms if name not in lines)
    return [PromptSection("rules", _OPENING, entries, unlisted=unlisted)]


def _depends_on_prompt(rule: Rule) -> bool:
    """Whether nothing else would tell the agent of it. Keywords catch only a way of saying it."""
    return rule.is_advisory or bool(rule.canon.reply)


def _instruction(rule: Rule) -> str:
    fix = rule.front_matter.correction_template.strip()
    text = rule.instruction
    what_to_do = f"What to do: {fix}" if fix not in text else ""
    return " | ".join(filter(None, (text, what_to_do, rule.canon.conditions)))


def _lines_that_fit(texts: Mapping[str, str], longer: Mapping[str, str]) -> dict[str, str]:
    """A line for each text that fits. Any room that is left goes to their `longer` forms."""
    lines: dict[str, str] = {}
    room = MAX_SECTION - len(_OPENING)
    for name, text in (*texts.items(), *longer.items()):
        line = _line(name, text)
        added = len(line) - len(lines[name]) if name in lines else len(line) + 1
        if added <= room:
            lines[name] = line
            room -= added
    return lines


def _line(name: str, text: str) -> str:
    return f"- {name}: {' '.join(text.split())}"
