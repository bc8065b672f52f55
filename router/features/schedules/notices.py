"""What the user is told about schedules."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.api import Action, Notice

RESUME, REMOVE = "resume_schedule", "remove_schedule"
PauseReason = Literal["failures", "rebound", "author", "abandoned", "command"]


class Scheduled(Notice, tag="Scheduled"):
    why: Literal["added", "resumed", "removed", "sent"]
    number: int
    line: str
    text: str
    next_at: float


class SchedulePaused(Notice, tag="SchedulePaused"):
    why: PauseReason
    number: int
    text: str
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action(RESUME, self.number), Action(REMOVE, self.number))


@dataclass(frozen=True)
class ScheduleRow:
    number: int
    line: str
    text: str
    place: int
    next_at: float | None  # None while it is paused


class ScheduleList(Notice, tag="ScheduleList"):
    rows: tuple[ScheduleRow, ...]


class ScheduleNote(Notice, tag="ScheduleNote"):
    why: Literal[
        "none",
        "unknown",
        "bad_line",
        "never",
        "too_often",
        "too_long",
        "too_many",
        "files",
        "command",
    ]
    detail: str = ""
