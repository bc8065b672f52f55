"""The notices of the memory feature."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from relay.stored_names import stored_as
from router.api import Action, Notice
from router.features.memory.backend import Coverage
from router.features.memory.files import NEARLY_FULL
from router.features.memory.hindsight.notices import BankSource, ServerProblem
from router.features.memory.screening import RefusalReason
from router.features.memory.store import Directive, FileName, Version


@dataclass(frozen=True)
class FileContents:
    file: Annotated[FileName, stored_as("book")]
    entries: tuple[str, ...]
    used: int
    cap: int

    @property
    def percent(self) -> int:
        return 100 * self.used // self.cap

    @property
    def is_nearly_full(self) -> bool:
        return self.used >= NEARLY_FULL * self.cap


@dataclass(frozen=True)
class HistoryRecord:
    """One event of a project's history, as a search shows it."""

    id: int
    at: float
    kind: str
    iteration: str
    place: int | None
    text: str


@dataclass(frozen=True)
class ModelRow:
    id: int
    query: str
    state: Literal["fresh", "stale", "empty"]
    text: str = ""


class MemoryShown(Notice, tag="MemoryShown"):
    pages: tuple[FileContents, ...]


class MemoryChanged(Notice, tag="MemoryChanged"):
    why: Literal["user", "claude", "forgotten", "restored"]
    file: Annotated[FileName, stored_as("book")]
    text: str
    percent: int
    is_nearly_full: bool


class MemoryRefused(Notice, tag="MemoryRefused"):
    why: RefusalReason
    detail: str
    file: Annotated[FileName, stored_as("book")]


class MemoryOffered(Notice, tag="MemoryOffered"):
    """Claude wants to save an entry, but the file is nearly full, so the user decides."""

    event: int
    text: str
    reason: str
    percent: int

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("memorise", self.event),)


class MemoryVersions(Notice, tag="MemoryVersions"):
    versions: tuple[Version, ...]


class Governed(Notice, tag="Governed"):
    """What the weekly clean-up removed, and which files are nearly full."""

    removed: tuple[str, ...]
    nearly_full: tuple[FileContents, ...]


class MemoryNote(Notice, tag="MemoryNote"):
    why: Literal[
        "unreadable",
        "no_entry",
        "several",
        "no_version",
        "no_versions",
        "no_hits",
        "no_evidence",
        "unknown",
        "no_directives",
        "no_models",
        "removed",
        "too_long",
        "too_many",
        "bad_budget",
        "suggest_model",
        "failed",
    ]
    detail: str = ""
    backend_down: bool = False
    problem: ServerProblem | None = None


class Found(Notice, tag="Found"):
    why: Literal["search", "ungrounded"]
    records: tuple[HistoryRecord, ...]
    backend_down: bool = False
    problem: ServerProblem | None = None
    bank_sources: tuple[BankSource, ...] = ()


class Reflected(Notice, tag="Reflected"):
    text: str
    sections: dict[str, tuple[str, ...]]  # of a structured answer
    sources: tuple[HistoryRecord, ...]
    saved: str
    backend_down: bool
    model: int | None = None
    coverage: Coverage | None = None
    problem: ServerProblem | None = None
    bank_sources: tuple[BankSource, ...] = ()
    pings = True


class ReflectWaits(Notice, tag="ReflectWaits"):
    provider: str
    message: Annotated[str, stored_as("words")]
    retry_at: float


class DirectiveList(Notice, tag="DirectiveList"):
    directives: tuple[Directive, ...]


class ModelList(Notice, tag="ModelList"):
    models: tuple[ModelRow, ...]
