"""Handles the buttons under a draft rule and under a rule's hit."""

from __future__ import annotations

from functools import partial

from router.api import AppContext, Button, Notice, Press, SimpleReply, command_button
from router.features.rules import drafts, levels
from router.features.rules.enforcement import false_alarms, hits
from router.features.rules.library import Library
from router.features.rules.notices import RuleNews, RuleNote
from router.features.rules.rule import BrokenRuleError
from router.features.rules.store import Drafts, Hits


def buttons(library: Library) -> dict[str, Button]:
    return {
        **{f"rule_{word}": partial(_choose, library, c) for word, c in drafts.CHOICES.items()},
        "rule_drafts": command_button("!rules drafts"),
        "rule_allow": partial(false_alarms.on_press, library),
        "rule_veto": partial(_judge, library, "veto"),
        "rule_right": partial(_judge, library, "right"),
    }


async def _choose(
    library: Library, choice: levels.Choice, app: AppContext, press: Press
) -> Notice | None:
    async with app.store.transaction() as tx:
        if not ((draft := await Drafts(tx).find(press.action.ref)) and draft.open):
            return SimpleReply("too_late")
        library.refresh()
        try:
            notice = await drafts.decide(tx, library, draft, choice, press.place)
        except BrokenRuleError as error:
            return RuleNote("bad", str(error))
        if isinstance(notice, RuleNews):
            await tx.outbox.add(press.place, notice)
        return notice if notice == RuleNote("unmergeable") else None


async def _judge(
    library: Library, verdict: hits.Verdict, app: AppContext, press: Press
) -> Notice | None:
    async with app.store.transaction() as tx:
        if not (hit := await Hits(tx).find(press.action.ref)) or hit.judged:
            return SimpleReply("too_late")
        library.refresh()
        if notice := await hits.judge(tx, library, hit, verdict):
            await tx.outbox.add(press.place, notice)
    return None
