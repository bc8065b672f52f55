"""Tells a schedule's command from a request, and prepares the few commands that it may run."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Mapping

from router.api import AppContext, Notice, ScheduledRun, grammar
from router.features.schedules.notices import ScheduleNote

# By their words. Each takes the command's argument, and returns a run or the reason for refusing.
Schedulable = Mapping[str, Callable[[AppContext, str], Awaitable[ScheduledRun | Notice]]]


async def prepare(app: AppContext, allowed: Schedulable, text: str) -> ScheduledRun | Notice | None:
    """The run of the command in `text`, or why it is refused. None if the text is a request."""
    for word, prepare_run in allowed.items():
        if (rest := grammar.after(word, text)) is not None:
            return await prepare_run(app, "" if grammar.is_blank(rest) else rest.strip())
    if re.match(r"![^\W\d_]", grammar.fold(text)):
        return ScheduleNote("command", ", ".join(allowed))
    return None
