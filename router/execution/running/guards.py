"""Asks the features' guards about each tool call of a run, and about the end of its turn."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

from relay.runs import HookDecision, PendingToolCall, TurnEnding
from router.execution.running.write_gate import WriteGate
from router.model.records import Lane, Task
from router.runtime.context import AppContext
from router.runtime.feature import Feature, Guard

log = logging.getLogger(__name__)

CHECK_FAILED = (
    "NOT RUN: the router could not check this call against the user's rules. Tell the user."
)


class Guards:
    def __init__(
        self,
        app: AppContext,
        features: Sequence[Feature],
        lane: Lane,
        task: Task,
        gate: WriteGate,
    ) -> None:
        self._gate = gate
        self._factories = [feature.guard for feature in features if feature.guard]
        self._arguments = (app, lane, task)
        self._guards: list[Guard] | None = None

    async def decide(self, asked: PendingToolCall | TurnEnding) -> HookDecision:
        """Let a call wait for `setup` and the checkpoint. The guards then see it as it runs."""
        if isinstance(asked, TurnEnding):
            return await self._ask_guards(asked)
        if (gate := await self._gate.admit(asked)).deny:
            return gate
        decision = await self._ask_guards(asked)
        return replace(decision, remind="\n".join(filter(None, (gate.remind, decision.remind))))

    async def _ask_guards(self, asked: PendingToolCall | TurnEnding) -> HookDecision:
        """Combine the guards' results. An error blocks a call, but never the end of a turn."""
        try:
            if self._guards is None:
                self._guards = [await make(*self._arguments) for make in self._factories]
            if isinstance(asked, PendingToolCall):
                results = []
                for guard in self._guards:
                    results.append(await guard.before_call(asked))
                    if results[-1].deny:  # a later guard may act on the call's behalf
                        break
            else:
                results = [await guard.at_end() for guard in self._guards]
        except Exception:
            log.exception("a guard failed")
            return HookDecision(
                asked.id, CHECK_FAILED if isinstance(asked, PendingToolCall) else ""
            )
        deny = "\n".join(result.deny for result in results if result.deny)
        remind = "\n".join(result.remind for result in results if result.remind)
        return HookDecision(asked.id, deny, remind)
