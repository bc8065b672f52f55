"""The protocol of a `!reflect` backend, with its request and its possible results."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from router.api import AppContext, Breaker, Transaction
from router.features.memory.hindsight.notices import BankSource, Cause, ServerProblem
from router.features.memory.store import Directive, Inquiry, MentalModel, Template

MAX_MODEL = 4000  # characters

TASKS: dict[Template, str] = {
    "priming": "Say what someone must know before working on this: decisions, limits and pitfalls.",
    "history": "Tell how this came to be, in order, with the reason for each decision.",
    "conflicts": "Find decisions or requests that contradict each other, and say which is later.",
    "weekly": "Sum up the last seven days.",
    "style-brief": "Describe how the user likes work to be done and reported.",
    "raw": "Answer the question.",
}


@dataclass(frozen=True)
class ReflectionRequest:
    inquiry: Inquiry
    directives: Sequence[Directive]  # the project's and global, on or off, highest priority first
    models: Sequence[MentalModel]  # the project's
    on_outage: Callable[[Transaction, Breaker], Awaitable[None]]
    on_delay: Callable[[Transaction, Breaker], Awaitable[None]] | None = None


@dataclass(frozen=True)
class Coverage:
    """How many of the records that bear on an inquiry were read."""

    read: int
    total: int
    since: float | None = None  # the time of the oldest that was read, if the latest were taken


@dataclass(frozen=True)
class Grounded:
    """An answer that cites the project's records."""

    text: str
    records: tuple[int, ...]  # the ids of the cited events
    sections: dict[str, tuple[str, ...]] = field(default_factory=dict)
    coverage: Coverage | None = field(default=None, kw_only=True)  # None if it is not known
    bank_sources: tuple[BankSource, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Ungrounded:
    """The answer had no valid citation, even after one retry."""

    records: tuple[int, ...]  # the search results, to show instead
    bank_sources: tuple[BankSource, ...] = ()


@dataclass(frozen=True)
class NoEvidence:
    pass


@dataclass(frozen=True)
class Unanswered:
    detail: str


Reflection = Grounded | Ungrounded | NoEvidence | Unanswered


class BackendDownError(Exception):
    """The backend cannot be used now, so the embedded one answers instead."""

    def __init__(self, cause: Cause, detail: str = "", *, status: int = 0) -> None:
        self.problem = ServerProblem(cause, f"HTTP {status}" if status else detail)
        self.status = status
        super().__init__(f"{cause} {self.problem.detail}".strip())


class Backend(Protocol):
    async def reflect(self, app: AppContext, request: ReflectionRequest) -> Reflection:
        """Answer the inquiry. If it has a `model`, write that summary, from records only."""
