"""What the user is told when a worktree's code cannot be confined."""

from __future__ import annotations

from typing import Literal

from router.model.messages import Action
from router.model.notices import Notice


class UnconfinedAsked(Notice, tag="UnconfinedAsked"):
    """Asks whether an iteration's commands may run without a sandbox."""

    lane: int
    commands: tuple[str, ...]
    reason: str
    install: str
    why: Literal["open", "allowed", "refused"] = "open"
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        verbs = ("run_unconfined", "skip_unconfined") if self.why == "open" else ()
        return tuple(Action(verb, self.lane) for verb in verbs)


class UnconfinedNote(Notice, tag="UnconfinedNote"):
    why: Literal["allowed", "refused", "undecided", "confined", "off"]


class HooksOff(Notice, tag="HooksOff"):
    """The project's hooks and MCP servers were left out of a run."""

    names: tuple[str, ...]
    install: str
    why: Literal["no_sandbox", "unconfinable"] = "no_sandbox"
