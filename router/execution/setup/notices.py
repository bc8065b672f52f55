"""What the user is told about a `setup` that no request is waiting for."""

from __future__ import annotations

from typing import Literal

from router.model.messages import Action
from router.model.notices import Notice


class SetupFailed(Notice, tag="SetupFailed"):
    lane: int
    detail: str
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("retry_setup", self.lane), Action("skip_setup", self.lane))


class SetupNote(Notice, tag="SetupNote"):
    why: Literal["retrying", "skipped", "done", "unset"]
