"""What the user is told about undoing a turn, and about bringing one back."""

from __future__ import annotations

from typing import Literal

from router.api import Action, Notice

Direction = Literal["undo", "redo"]
Refusal = Literal[
    "usage",
    "in_place",
    "busy",
    "no_such_turn",
    "nothing_to_undo",
    "nothing_to_redo",
    "already_undone",
    "not_undone",
    "not_latest",
    "moved_on",
    "merged",
    "pushed",
    "rebased",
    "no_checkpoint",
]


class TurnRestored(Notice, tag="TurnRestored"):
    why: Direction
    turn: int
    request: str
    files: tuple[str, ...] = ()  # the first few of those that were changed
    count: int = 0
    head: str = ""  # where the branch now is, if it has moved
    untouched: tuple[str, ...] = ()  # the first few
    could_write: bool = False  # so it may have had effects that no checkpoint holds
    next_turn: int = 0  # that the same command would now take

    @property
    def actions(self) -> tuple[Action, ...]:
        back = Action("redo_turn" if self.why == "undo" else "undo_turn", self.turn)
        further = Action("undo_earlier" if self.why == "undo" else "redo_later", self.next_turn)
        return (back, further) if self.next_turn else (back,)


class ChangedSince(Notice, tag="ChangedSince"):
    """Asks first, because the files are not as the turn, or its undoing, left them."""

    why: Literal["undo", "redo", "unknown"]  # unknown: how the turn left them was not recorded
    turn: int
    files: tuple[str, ...]
    count: int

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("redo_anyway" if self.why == "redo" else "undo_anyway", self.turn),)


class UndoRefused(Notice, tag="UndoRefused"):
    why: Refusal
    turn: int = 0  # that its button is for
    detail: str = ""

    @property
    def actions(self) -> tuple[Action, ...]:
        if self.why == "busy":
            return (Action("stop_first", 0),)
        verb = "redo_turn" if self.why == "already_undone" else "undo_latest"
        return (Action(verb, self.turn),) if self.turn else ()


class RestoreFailed(Notice, tag="RestoreFailed"):
    why: Direction
    turn: int
    detail: str
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action(f"{self.why}_anyway", self.turn),)
