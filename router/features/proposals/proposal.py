"""A change that the system suggests, and that waits for the user's approval."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

ProposalState = Literal[
    "open",
    "applying",
    "applied",
    "rejected",
    "failed",
    "undone",  # by its trial
    "dropped",  # by the user, after it was applied
    "lapsed",  # it no longer fitted, and was never applied
]


@dataclass(frozen=True)
class CatalogueText:
    """A text to be shown in the user's language: its catalogue key, and its fields."""

    key: str
    fields: dict[str, str | float] = field(default_factory=dict)


@dataclass(frozen=True)
class Proposal:
    point: str  # the observation point that found the problem
    target: str  # what the problem concerns; each point and target has one open proposal at most
    evidence: CatalogueText
    remedy: str  # the kind of change, and its key under `remedy` in the catalogue
    change: dict[str, str]  # the remedy's parameters
    options: tuple[str, ...] = ()  # if it has any, the user picks one instead of approving
    picked: str = ""
    state: ProposalState = "open"
    since: float = 0
    baseline: float | None = None  # only earlier releases filled this column
    id: int = 0

    @property
    def name(self) -> str:
        return f"P{self.id:04}"
