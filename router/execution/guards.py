"""Puts a run's deeds, and its turn's end, before the features that guard it."""

from __future__ import annotations

import logging

from relay.runs import Deed, Ruling, TurnEnding
from router.model.records import Lane, Task
from router.runtime.context import Core
from router.runtime.feature import Guard

log = logging.getLogger(__name__)

BROKEN = "NOT RUN: the router could not check this call against the user's rules. Tell the user."


class Guards:
    def __init__(self, core: Core, lane: Lane, task: Task) -> None:
        self._makers = [feature.guard for feature in core.features if feature.guard]
        self._about = (core, lane, task)
        self._guards: list[Guard] | None = None

    async def rule(self, asked: Deed | TurnEnding) -> Ruling:
        """A check that fails blocks the call, but never keeps a turn from ending."""
        try:
            if self._guards is None:
                self._guards = [await make(*self._about) for make in self._makers]
            said = [
                await (guard.before_call(asked) if isinstance(asked, Deed) else guard.at_end())
                for guard in self._guards
            ]
        except Exception:
            log.exception("a guard failed")
            return Ruling(asked.id, BROKEN if isinstance(asked, Deed) else "")
        deny = "\n".join(filter(None, (objection.deny for objection in said)))
        return Ruling(asked.id, deny, "\n".join(filter(None, (one.remind for one in said))))
