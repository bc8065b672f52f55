"""What waits for the user, and what is under way, over all projects."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class WaitingItem:
    """Something that cannot continue until the user acts, as the core or a feature reports it."""

    kind: str  # a key under `word` in the catalogue
    lane: int | None  # None if it belongs to no project
    since: float
    text: str = ""
    place: int | None = None  # where to act on it, if not where its lane was last written to


@dataclass(frozen=True)
class AgendaRow:
    """A waiting item or a lane's work, with all that is needed to show it."""

    kind: str  # a key under `word` in the catalogue
    since: float
    text: str = ""
    lane: int | None = None
    project: str = ""
    name: str = ""  # the iteration's
    channel: int | None = None
    place: int | None = None
    task: int | None = None  # set if it waits for its turn, and so can be put first
    retry_at: float | None = None
    is_first: bool = False


@dataclass(frozen=True)
class Agenda:
    waiting: tuple[AgendaRow, ...]  # oldest first
    working: tuple[AgendaRow, ...]  # one for each lane: what runs, then the rest in their order

    def state_of(self, lane: int) -> str:
        """What the lane is doing, or else waiting for. Empty if neither."""
        return next((row.kind for row in (*self.working, *self.waiting) if row.lane == lane), "")
