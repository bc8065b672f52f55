"""Holds a task to the rules: each call before it runs, and the turn before it ends."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from relay.runs import Deed
from router.core import Core
from router.features import Objection
from router.records import Lane, Task
from router.rules import life, patterns
from router.rules.library import Library
from router.rules.matching import Matcher, changed_files
from router.rules.notices import Broken, RuleHit, RulesBroken
from router.rules.rule import BrokenRuleError, Rule
from router.rules.store import Hit, Hits

log = logging.getLogger(__name__)

RETRIES = {"hard": 2, "soft": 1}  # at a turn's end
MAX_WATCHES = 200
GENERIC = "Do not do this, and do not get the same effect another way. Find a way within the rule."
_AT_END = "The user's rules are not yet met. See to these, then give your whole answer again:"


def iteration_of(lane: Lane) -> str:
    return f"{lane.project}/{lane.name or 'chat'}"


class Enforcer:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._matcher, self._version = Matcher(()), -1
        self._on_any_change: set[str] = set()
        self._watches: dict[int, Watch] = {}  # by task, so that one outlasts a question

    def met_by(self, deed: Deed, root: str) -> list[Rule]:
        library = self.library
        if self._version != library.version:
            rules = [*library.rules.values(), *library.checklists]
            self._matcher, self._version = Matcher(rules), library.version
            # A gap or lazy rule with no trigger of its own applies once any file has changed.
            self._on_any_change = {r.id for r in rules if _is_untriggered(r, library)}
        ids = self._matcher(deed, root) | (self._on_any_change if changed_files(deed) else set())
        items = (item for item in library.checklists if item.id in ids)
        return [*(library.rules[i] for i in sorted(ids) if i in library.rules), *items]

    async def guard(self, core: Core, lane: Lane, task: Task) -> Watch:
        async with core.store.transaction() as tx:
            for file, detail in self.library.broken.items():
                if not await tx.outbox.card(card := f"broken:{file}:{detail}"):
                    await tx.outbox.add(task.place, RulesBroken((Broken(file, detail),)), card=card)
        if task.id not in self._watches:
            self._watches[task.id] = Watch(self, core, lane, task)
            if len(self._watches) > MAX_WATCHES:
                del self._watches[min(self._watches)]
        return self._watches[task.id]


def _is_untriggered(rule: Rule, library: Library) -> bool:
    is_checked = rule.front.require or rule.id not in library.rules  # else it is advisory
    return rule.folder != "ban" and bool(is_checked) and not (rule.front.match or rule.paths)


class Watch:
    def __init__(self, enforcer: Enforcer, core: Core, lane: Lane, task: Task) -> None:
        self._enforcer, self._core, self._lane, self._task = enforcer, core, lane, task
        self._reminded: Counter[str] = Counter()
        self._owed: dict[str, tuple[Rule, Deed]] = {}  # gap and lazy rules, and what set each off
        self._retries = 0

    async def before_call(self, deed: Deed) -> Objection:
        met = [
            r for r in self._enforcer.met_by(deed, self._lane.workspace.workdir) if self._level(r)
        ]
        bans = [rule for rule in met if rule.folder == "ban"]
        hard = [rule for rule in bans if self._level(rule) == "hard"]
        for rule in hard or bans:  # a call that is denied breaks no other rule
            await self._count(rule, deed, self._level(rule))
        if hard:
            return Objection(
                deny=_told(f"Blocked. {GENERIC}" if _lack_fix(hard) else "Blocked.", hard)
            )
        for name, (rule, _) in list(self._owed.items()):
            if rule.front.require and patterns.compiled(rule.front.require).search(deed.line):
                del self._owed[name]
        self._owed |= {
            rule.id: (rule, deed)
            for rule in met
            if rule.folder != "ban" and not _is_done_by(rule, deed)
        }
        soft = [r for r in bans if self._level(r) == "soft" and not self._reminded[r.id]]
        self._reminded.update(rule.id for rule in soft)
        return Objection(remind=_told("That call went against a rule.", soft) if soft else "")

    async def at_end(self) -> Objection:
        due = []
        for rule, deed in list(self._owed.values()):
            level, reminded = self._level(rule), self._reminded[rule.id]
            # With nothing to verify, all that can be done is to put it to the model once.
            allowed = RETRIES.get(level or "", 0) if rule.front.require else level != "monitor"
            if reminded < allowed and self._retries < max(RETRIES.values()):
                due.append(rule)
                continue
            del self._owed[rule.id]
            is_unmet = level != "monitor" and (rule.front.require or not reminded)
            await self._count(rule, deed, "unmet" if is_unmet else "monitor")
        self._reminded.update(rule.id for rule in due)
        self._retries += bool(due)
        return Objection(deny=_told(_AT_END, due) if due else "")

    def _level(self, rule: Rule) -> Literal["hard", "soft", "monitor"] | None:
        level = rule.level_in(iteration_of(self._lane))
        has_expired = 0 < rule.front.expires_at <= self._core.clock.now()
        return (
            None if level == "meta" or has_expired or not rule.covers(self._lane.project) else level
        )

    async def _count(
        self, rule: Rule, deed: Deed, why: Literal["hard", "soft", "monitor", "unmet"] | None
    ) -> None:
        assert why
        library, task = self._enforcer.library, self._task
        async with self._core.store.transaction() as tx:
            try:
                library.change(rule.id, lambda fresh: life.hit(fresh, tx.now))
            except (OSError, BrokenRuleError) as error:  # the rule holds all the same
                log.warning("a hit of rule %s was not counted: %s", rule.id, error)
            kind = "rule_unmet" if why == "unmet" else "rule_hit"
            await tx.events.add(kind, task, deed.summary, rule=rule.id, level=why)
            if await Hits(tx).in_task(rule.id, task.id):
                return
            hit = await Hits(tx).put(Hit(rule.id, task.id))
            # One that false alarms have lowered still shows, or it could never be restored.
            if why != "monitor" or rule.front.lowered_from:
                ref = hit.id if rule.id in library.rules else 0
                notice = RuleHit(why, ref, rule.id, rule.text, deed.summary)
                await tx.outbox.add(task.place, notice, card=f"hit:{hit.id}")


def _is_done_by(rule: Rule, deed: Deed) -> bool:
    """As by `edit && test`, in one command."""
    require = rule.front.require
    return bool(require and deed.is_shell and patterns.compiled(require).search(deed.line))


def _lack_fix(rules: Iterable[Rule]) -> bool:
    return not all(rule.front.correction_template for rule in rules)


def _told(opening: str, rules: Iterable[Rule]) -> str:
    lines = [opening]
    for rule in rules:
        fix = rule.front.correction_template
        lines.append(
            f"- The user's rule {rule.id}: {rule.text[:2000]}"
            + (f"\n  Instead: {fix}" if fix else "")
        )
    return "\n".join(lines)
