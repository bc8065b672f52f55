"""What schedules add to the router."""

from __future__ import annotations

from functools import partial

from router.api import Command, Feature, Periodic, Settings
from router.features.schedules import commands, sending
from router.features.schedules.notices import REMOVE, RESUME
from router.features.schedules.scheduled_commands import Schedulable
from router.features.schedules.store import Schedules


def feature(allowed: Schedulable) -> Feature:
    """`allowed` has the only commands that a schedule may run. None may change a setting."""
    on_command, words = partial(commands.on_command, allowed), ("!schedules", "!schedule")
    return Feature(
        waiting=lambda tx: Schedules(tx).waiting_items(),
        # It takes a name, not a text, so that a quote may follow the word with no space between.
        commands=[Command("schedule", words, on_command, "name", "project", carries_files=True)],
        buttons=dict.fromkeys((RESUME, REMOVE), commands.on_press),
        periodic=[Periodic("schedules", _next_minute, partial(sending.send_due, allowed))],
        after_restore=sending.skip_due_runs,
    )


def _next_minute(_settings: Settings, last: float) -> float:
    return last // 60 * 60 + 60
