"""What the rules keep in the database: drafts that wait for the user, and hits to be judged."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from router.rules.rule import Rule, parse
from router.store.table import Table

Source = Literal["user", "claude", "scan", "import"]


@dataclass(frozen=True)
class Draft:
    source: Source
    folder: str
    stem: str
    file: str  # the rule's whole text
    conflict: str = ""  # the id of the rule that its card showed it beside
    corrections: int = 0
    open: bool = True
    id: int = 0

    @classmethod
    def of(cls, source: Source, rule: Rule) -> Draft:
        return cls(source, rule.folder, rule.stem, rule.dumped())

    @property
    def name(self) -> str:
        return f"d{self.id}"

    @property
    def rule(self) -> Rule:
        return parse(self.folder, self.stem, self.file.encode())


@dataclass(frozen=True)
class Hit:
    """All that one rule has caught in one task."""

    rule: str
    task: int
    calls: int = 0
    judged: Literal["", "veto", "right"] = ""
    id: int = 0


class Drafts(Table[Draft]):
    name, record = "drafts", Draft

    async def waiting(self, source: str = "") -> list[Draft]:
        return await self._all("WHERE open AND ?1 IN ('', source) ORDER BY id", source)

    async def scanned(self) -> list[Draft]:
        return await self._all("WHERE source = 'scan'")


class Hits(Table[Hit]):
    name, record = "hits", Hit

    async def in_task(self, rule: str, task: int) -> Hit | None:
        return await self._first("WHERE rule = ? AND task = ?", rule, task)

    async def latest_unjudged(self, rule: str) -> Hit | None:
        return await self._first("WHERE rule = ? AND judged = '' ORDER BY id DESC", rule)

    async def vetoes_running(self, hit: Hit) -> int:
        """The length of the row of vetoed hits that this one stands in."""
        earlier = await self._all(
            "WHERE rule = ? AND id < ? ORDER BY id DESC LIMIT 20", hit.rule, hit.id
        )
        later = await self._all("WHERE rule = ? AND id > ? ORDER BY id LIMIT 20", hit.rule, hit.id)
        return 1 + sum(
            len(list(takewhile(lambda h: h.judged == "veto", side))) for side in (earlier, later)
        )
