"""Enforces the rules on a task: before each tool call, and before the turn ends."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

import anyio

from relay.runs import PendingToolCall
from router.api import AppContext, GuardResult, Lane, Task, Transaction, events
from router.features.rules.enforcement import blocks, hits
from router.features.rules.enforcement.matching import Matcher, excerpt, satisfies
from router.features.rules.library import Library
from router.features.rules.notices import RuleHit, RulesBroken
from router.features.rules.rule import Level, Rule
from router.features.rules.store import Hits, Obligation, Obligations

MAX_RETRIES = 2  # at a turn's end, for all rules together
LONG_TEXT = 4096  # characters; a longer text can take seconds, so it is matched in a thread
GENERIC_ADVICE = (
    "Do not do this, and do not get the same effect another way. Find a way within the rule."
)
_AT_END = (
    "The user's rules are not yet met. Fix the following. "
    "The user will see the answer that you gave, so add only what is new:"
)
_IN_REPLY = (
    "Your answer went against the user's rules. The user will see it, so put it right in what "
    "you add: do what the rule asks, and do not repeat or quote the words that broke it."
)


def iteration_of(lane: Lane) -> str:
    return f"{lane.project}/{lane.name or 'chat'}"


class Enforcer:
    """Matches tool calls against the library, and recompiles its patterns when it changes."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self._matcher, self._version = Matcher(()), -1

    async def matching_rules(self, tool_call: PendingToolCall, root: str) -> list[Rule]:
        return await self._find(partial(self._compiled(), tool_call, root), len(tool_call.text))

    async def rules_against(self, reply: str) -> list[Rule]:
        return await self._find(partial(self._compiled().in_reply, reply), len(reply))

    async def _find(self, match: Callable[[], set[str]], length: int) -> list[Rule]:
        ids = await anyio.to_thread.run_sync(match) if length > LONG_TEXT else match()
        return list(filter(None, map(self.rule, sorted(ids))))

    def _compiled(self) -> Matcher:
        library = self.library
        if self._version != library.version:
            self._matcher = Matcher([*library.rules.values(), *library.items.values()])
            self._version = library.version
        return self._matcher

    def rule(self, name: str) -> Rule | None:
        return self.library.rules.get(name) or self.library.items.get(name)

    async def guard(self, app: AppContext, lane: Lane, task: Task) -> RuleGuard:
        """Make the guard for one run. Each broken rule file is reported to the user once."""
        async with app.store.transaction() as tx:
            self.library.refresh()
            unreported = {
                file: detail
                for file, detail in self.library.broken.items()
                if await tx.marks.set_once(f"rules.broken:{file}:{detail}")
            }
            if unreported:
                await tx.outbox.add(task.place, RulesBroken.of(unreported))
            stored = await Obligations(tx).find(task.id) or Obligation(task.id)
        return RuleGuard(self, app, lane, task, stored)


class RuleGuard:
    """Enforces the rules on one run. Unmet rules are stored, to outlast a question or restart."""

    def __init__(
        self, enforcer: Enforcer, app: AppContext, lane: Lane, task: Task, stored: Obligation
    ) -> None:
        self._enforcer, self._app, self._lane, self._task = enforcer, app, lane, task
        self._stored, self._retries, self._checked = stored, stored.retries, stored.checked
        self._pending, self._reminded = dict(stored.pending), Counter(stored.reminded)

    async def before_call(self, tool_call: PendingToolCall) -> GuardResult:
        """Deny a call that breaks a hard ban, warn of a soft one, and track required steps."""
        root = self._lane.workspace.workdir
        found = await self._enforcer.matching_rules(tool_call, root)
        matched = [rule for rule in found if self._level(rule) != "meta"]
        bans = [rule for rule in matched if rule.kind == "ban"]
        hard = [rule for rule in bans if self._level(rule) == "hard"]
        if hard and await self._block(hard, tool_call):  # a denied call breaks no other rule
            has_fix = all(rule.front_matter.correction_template for rule in hard)
            opening = "Blocked." if has_fix else f"Blocked. {GENERIC_ADVICE}"
            return GuardResult(deny=_message_for_agent(opening, hard))
        for rule in bans:
            if rule not in hard:
                await self._record_hit(rule, tool_call.summary, is_shown=True)
        self._pending = {
            r.id: self._pending[r.id]
            for r in self._pending_rules()
            if not satisfies(tool_call, r, root)
        }
        for rule in matched:
            # One command may both trigger a rule and satisfy it, as `touch a && pytest` does.
            is_satisfied = tool_call.is_shell and satisfies(tool_call, rule, root)
            if rule.kind != "ban" and not is_satisfied:
                self._pending[rule.id] = tool_call.summary
        soft = [r for r in bans if self._level(r) == "soft" and not self._reminded[r.id]]
        self._reminded.update(rule.id for rule in soft)
        await self._save()
        return GuardResult(
            remind=_message_for_agent("That call went against a rule.", soft) if soft else ""
        )

    async def at_end(self) -> GuardResult:
        """Send the agent back if steps are missing or its reply breaks a rule, or else report."""
        missing, broken = await self._check_steps(), await self._check_reply()
        if missing or broken:
            self._retries += 1
        await self._save()
        parts = ((_AT_END, missing), (_IN_REPLY, broken))
        return GuardResult(deny="\n".join(_message_for_agent(*part) for part in parts if part[1]))

    async def _block(self, rules: list[Rule], tool_call: PendingToolCall) -> bool:
        """Record that these rules block the call, or return False if the user has allowed it."""
        async with self._app.store.transaction() as tx:
            if await blocks.use_pass(tx, self._task, rules, tool_call):
                return False
            for rule in rules:
                await self._count(tx, rule, tool_call.summary)
            await blocks.record_call(tx, self._task, rules, tool_call)
        return True

    async def _check_reply(self) -> list[Rule]:
        """Check what the agent has written since the last time. Returns the rules to retry for."""
        async with self._app.store.transaction() as tx:
            task = await tx.tasks.get(self._task.id)
        passages = (*task.posted, *task.unposted)
        reply = "\n\n".join(passages[self._checked :])
        found = await self._enforcer.rules_against(reply) if reply else []
        if found:  # text that breaks no rule can be read again, which saves the answer a commit
            self._checked = len(passages)
        applying = [rule for rule in found if self._level(rule) != "meta"]
        return [rule for rule in applying if await self._hit_in_reply(rule, excerpt(reply, rule))]

    async def _hit_in_reply(self, rule: Rule, words: str) -> bool:
        """Record and show that the reply broke a rule. Returns whether to send the agent back."""
        task, level = self._task, self._level(rule)
        async with self._app.store.transaction() as tx:
            if (hit := await Hits(tx).in_task(rule.id, task.id)) and hit.judged == "veto":
                return False
            await self._count(tx, rule, words)
            if level != "hard":
                effect: hits.Effect = "reply_soft" if level == "soft" else "monitor"
                await hits.show(tx, task, rule, words, effect)
            elif self._retries < MAX_RETRIES:
                await blocks.record_reply(tx, task, rule, words)
                return True
            else:
                await tx.events.add(events.RuleUnmet(words, rule.id, level), task)
                await hits.post(tx, task, rule, RuleHit("unmet", 0, rule.id, rule.text, words))
        return False

    async def _check_steps(self) -> list[Rule]:
        """Returns the unmet rules to retry for, and reports the others."""
        to_retry = []
        for rule in self._pending_rules():
            level = self._level(rule)
            reminded, cause = self._reminded[rule.id], self._pending[rule.id]
            if not reminded:
                await self._record_hit(rule, cause, is_shown=level == "monitor")
            if reminded < _max_reminders(rule, level) and self._retries < MAX_RETRIES:
                to_retry.append(rule)
                continue
            del self._pending[rule.id]
            if level != "monitor" and (rule.require or not reminded):
                async with self._app.store.transaction() as tx:
                    await tx.events.add(events.RuleUnmet(cause, rule.id, level), self._task)
                    await hits.show(tx, self._task, rule, cause, "unmet")
        self._reminded.update(rule.id for rule in to_retry)
        return to_retry

    async def _save(self) -> None:
        pending, reminded = dict(self._pending), dict(self._reminded)
        latest = Obligation(self._task.id, pending, reminded, self._retries, self._checked)
        if latest != self._stored:
            async with self._app.store.transaction() as tx:
                self._stored = await Obligations(tx).put(latest)

    def _pending_rules(self) -> list[Rule]:
        """The unmet rules as they are now: the user may have changed one since it matched."""
        rules = map(self._enforcer.rule, self._pending)
        return [rule for rule in rules if rule and self._level(rule) != "meta"]

    def _level(self, rule: Rule) -> Level:
        """The rule's level in this lane: "meta", which is not enforced, if it does not apply."""
        applies = rule.covers(self._lane.project) and not rule.has_expired(self._app.clock.now())
        return rule.level_in(iteration_of(self._lane)) if applies else "meta"

    async def _record_hit(self, rule: Rule, tool_call: str, *, is_shown: bool) -> None:
        level = self._level(rule)
        async with self._app.store.transaction() as tx:
            await self._count(tx, rule, tool_call)
            if is_shown and level != "meta":
                await hits.show(tx, self._task, rule, tool_call, level)

    async def _count(self, tx: Transaction, rule: Rule, cause: str) -> None:
        await hits.count(tx, self._enforcer.library, self._task, rule)
        await tx.events.add(events.RuleMatched(cause, rule.id, self._level(rule)), self._task)


def _max_reminders(rule: Rule, level: Level) -> int:
    if level == "monitor":
        return 0
    # A rule with no `require` cannot be verified, so the agent is reminded only once.
    return MAX_RETRIES if level == "hard" and rule.require else 1


def _message_for_agent(opening: str, rules: Iterable[Rule]) -> str:
    lines = [opening]
    for rule in rules:
        lines.append(f"- The user's rule {rule.id}: {rule.text[:2000]}")
        if rule.require:
            lines.append(f"  It is met by a later command or edit that matches: {rule.require}")
        if fix := rule.front_matter.correction_template:
            lines.append(f"  What to do: {fix}")
    return "\n".join(lines)
