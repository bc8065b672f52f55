"""What `inbox` tells the user."""

from __future__ import annotations

from typing import Literal

from router.model.agenda import AgendaRow
from router.model.messages import Action
from router.model.notices import Notice


class AgendaShown(Notice, tag="AgendaShown"):
    waiting: tuple[AgendaRow, ...]
    working: tuple[AgendaRow, ...]
    more_waiting: int = 0
    more_working: int = 0
    hidden_waiting: int = 0  # in channels that someone here cannot read
    hidden_working: int = 0

    @property
    def actions(self) -> tuple[Action, ...]:
        """A button for each task that has another ahead of it."""
        in_line = [row.task for row in self.working if row.task]
        behind = in_line if self.hidden_working else in_line[1:]
        return tuple(Action("put_first", task) for task in behind)


class PutFirst(Notice, tag="PutFirst"):
    why: Literal["done", "not_waiting"]
    task: int
