"""Handles the agent's `propose_rule` tool."""

from __future__ import annotations

from dataclasses import replace
from itertools import takewhile
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from router.api import (
    DAY,
    AppContext,
    Lane,
    Origin,
    Task,
    ToolError,
    Transaction,
    events,
    grammar,
    similarity,
)
from router.features.rules import correction_log, drafts, levels
from router.features.rules.analysis.conflicts import SIMILAR
from router.features.rules.enforcement.enforcer import iteration_of
from router.features.rules.library import Library
from router.features.rules.notices import RuleNews, RuleView
from router.features.rules.rule import BrokenRuleError, Rule, iso_time
from router.features.rules.store import Draft, Drafts

MAX_IN_A_TURN = 50  # corrections that are compared with a new one


class Correction(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    text: str = Field(
        min_length=2, max_length=1000, description="One sentence, in the user's language"
    )
    type: Literal["ban", "gap", "lazy"] = Field(
        default="ban",
        description="ban: never do it. gap: a step was missed. lazy: a corner was cut.",
    )
    match: str = Field(
        default="", description="A narrow RE2 pattern for the command, or the code written"
    )
    path: str = Field(default="", description="A glob of the files that it is about")
    require: str = Field(
        default="", description="For gap and lazy: a pattern for the command that must follow"
    )
    reply: str = Field(default="", description="A narrow pattern for words that you must not say")
    fix: str = Field(default="", max_length=1000, description="What to do instead")
    everywhere: bool = Field(default=False, description="For every project, not only this one")
    repeats: str = Field(
        default="", description="The id of the rule or draft that says this already"
    )


async def propose(
    library: Library, app: AppContext, lane: Lane, task: Task, correction: Correction
) -> str:
    """Record a correction as a repeat of a rule, or as a draft. Returns the tool's reply."""
    # Otherwise a scheduled request could raise a rule's level with no user involved.
    if task.origin is not Origin.MESSAGE and not task.reply:
        raise ToolError("The user did not write this just now, so it is not their correction.")
    try:
        rule = drafts.new_rule(
            "gap" if correction.require and correction.type == "ban" else correction.type,
            correction.text,
            app.clock.now(),
            match=correction.match,
            paths=[correction.path] if correction.path else [],
            require=correction.require,
            reply=correction.reply,
            correction_template=correction.fix,
            project="" if correction.everywhere else lane.project,
        )
    except BrokenRuleError as error:
        raise ToolError(str(error)) from None
    async with app.store.transaction() as tx:
        library.refresh()
        if await _is_recorded(tx, task, correction):
            return "This correction is recorded already."
        cited = library.find(correction.repeats) if correction.repeats else None
        draft = await _draft_for(tx, "" if cited else correction.repeats, rule, lane)
        if correction.repeats and not (cited or draft):
            raise ToolError(f"There is no rule or draft {correction.repeats}. Leave `repeats` out.")
        repeats = cited.id if cited else draft.name if draft else ""
        await _record(app, tx, library, task, correction, repeats)
        if cited:
            await _raise_level(tx, library, lane, task, cited)
            if rule.is_advisory or not cited.is_advisory:
                return f"Recorded as a repeat of rule {cited.id}."
        return await _count_toward_rule(app, tx, library, task, draft or Draft.of("claude", rule))


async def _is_recorded(tx: Transaction, task: Task, correction: Correction) -> bool:
    """Whether this turn has recorded it already, as when a restart makes a call repeat."""
    latest = await tx.events.latest(
        task.lane, (events.CorrectionHeard, events.QuestionAnswered), MAX_IN_A_TURN
    )
    in_turn = takewhile(
        lambda e: e.task == task.id and isinstance(e.event, events.CorrectionHeard),
        reversed(latest),
    )
    return any(grammar.key(event.text) == grammar.key(correction.text) for event in in_turn)


async def _draft_for(tx: Transaction, cited: str, rule: Rule, lane: Lane) -> Draft | None:
    """The open draft that `cited` names or, if nothing is cited, one with a similar text."""
    for draft in [*await Drafts(tx).waiting("claude"), *await Drafts(tx).waiting("scan")]:
        is_alike = (
            draft.rule.covers(lane.project)
            and similarity.score(draft.rule.pairs, rule.pairs) >= SIMILAR
        )
        if grammar.key(cited) == draft.name or (is_alike and not cited):
            return draft
    return None


async def _record(
    app: AppContext,
    tx: Transaction,
    library: Library,
    task: Task,
    correction: Correction,
    repeats: str,
) -> None:
    await tx.events.add(events.CorrectionHeard(correction.text, repeats), task)
    row = {
        "ts": iso_time(tx.now),
        "type": correction.type,
        "trigger": app.mask(task.prompt.text)[:500],
        "rule": correction.text,
        "context": (await tx.lanes.get(task.lane)).project,
        "match": {
            "exact": [correction.match] if correction.match else [],
            "semantic": correction.text,
        },
    } | ({"rule_id": repeats} if repeats else {})
    correction_log.append(tx.files, library.root, app.mask(row))


async def _raise_level(
    tx: Transaction, library: Library, lane: Lane, task: Task, rule: Rule
) -> None:
    here = iteration_of(lane)
    after = library.change(
        rule.id, lambda fresh: levels.after_repeat(fresh, here, tx.now), tx.files
    )
    if after and (after.level_in(), after.level_in(here)) != (rule.level_in(), rule.level_in(here)):
        shown = replace(RuleView.of(after, tx.now), level=after.level_in(here))
        why: Literal["raised", "raised_here"] = (
            "raised_here" if after.front_matter.raised_for else "raised"
        )
        await tx.outbox.add(task.place, RuleNews(why, shown))


async def _count_toward_rule(
    app: AppContext, tx: Transaction, library: Library, task: Task, draft: Draft
) -> str:
    """Count a correction for the draft, then adopt it or offer it. Returns the tool's reply."""
    draft = await drafts.save(tx, library, replace(draft, corrections=draft.corrections + 1))
    last_month = len(await tx.events.times(events.CorrectionHeard, tx.now - 30 * DAY))
    needed = levels.corrections_needed(app.settings.rules.solidify_after, last_month)
    if draft.corrections < needed or draft.conflict:
        await drafts.offer(tx, library, draft, task.place)
        return f"The user is asked to confirm it, as draft {draft.name}. Follow it meanwhile."
    made = await drafts.close(tx, library, draft, "adopt")
    assert made
    await tx.outbox.add(task.place, RuleNews("solidified", RuleView.of(made, tx.now)))
    return f"It is now rule {made.id}."
