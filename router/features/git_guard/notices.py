"""What the user is told about refs that a run has moved."""

from __future__ import annotations

from typing import Literal

from relay.repo import MovedRef, PutBack
from router.api import Action, Notice


class RefsMoved(Notice, tag="RefsMoved"):
    lane: int
    moves: tuple[MovedRef, ...]
    report: int
    pings = True

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(Action(verb, self.lane, self.report) for verb in ("put_back", "keep_refs"))


class RefsPutBack(Notice, tag="RefsPutBack"):
    results: tuple[PutBack, ...]


class RefsNote(Notice, tag="RefsNote"):
    why: Literal["kept", "none"]


class RefsFailed(Notice, tag="RefsFailed"):
    detail: str
