"""What the user is told about the workflow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.api import Action, Notice

HaltCause = Literal[
    "no_program",
    "failed",
    "step_failed",
    "interrupted",
    "no_document",
    "lost_document",
    "too_large",
    "not_set_up",
]


def _actions(run: int, card: int, *verbs: str) -> tuple[Action, ...]:
    return tuple(Action(f"spec_{verb}", run, card) for verb in (*verbs, "stop"))


@dataclass(frozen=True)
class SpecDocument:
    name: str
    text: str


class SpecGate(Notice, tag="SpecGate"):
    gate: str  # a key of `steps.SHOWS`
    run: int
    card: int
    folder: str
    documents: tuple[SpecDocument, ...]
    has_changed: bool = False  # since the last card, though no change was asked for at the gate
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return _actions(self.run, self.card, "approve", "change")


class SpecOffered(Notice, tag="SpecOffered"):
    run: int
    card: int
    branch: str
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return _actions(self.run, self.card, "setup")


class SpecHalted(Notice, tag="SpecHalted"):
    why: HaltCause
    run: int
    card: int
    detail: str = ""
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return _actions(self.run, self.card, "continue")


class SpecStep(Notice, tag="SpecStep"):
    step: str


class SpecNote(Notice, tag="SpecNote"):
    why: Literal[
        "thread_only",
        "none",
        "busy",
        "not_now",
        "say_what",
        "set_up",
        "changing",
        "after_tasks",
        "request_gone",
        "stopped",
        "finished",
    ]
