"""Lets the observer use memory and the rules, since no feature imports another."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from router.api import Transaction
from router.features.memory.files import CAPS, MemoryFiles, UnreadableError
from router.features.rules.drafts import new_rule
from router.features.rules.library import REMOVED, Library
from router.features.rules.rule import Rule


async def memory_entries(memory: MemoryFiles, tx: Transaction, name: str) -> list[str]:
    with suppress(UnreadableError):  # the next run reports it
        return await memory.read(tx, next(file for file in CAPS if file == name))
    return []


@dataclass(frozen=True)
class Rulebook:
    """The library, as the observer's proposals use it."""

    library: Library

    def clashes(self, text: str, match: str) -> bool:
        self.library.refresh()
        return self.library.conflict(new_rule("ban", text, 0, match=match)) is not None

    def monitor(self, tx: Transaction, name: str, text: str, match: str) -> None:
        if not self._made_by(name):
            self.library.add(
                new_rule("ban", text, tx.now, match=match, level="monitor", proposal=name), tx.files
            )

    def remove(self, tx: Transaction, name: str) -> None:
        for rule in self._made_by(name):
            self.library.retire(rule, REMOVED, tx.files)

    def _made_by(self, name: str) -> list[Rule]:
        self.library.refresh()
        return [r for r in self.library.rules.values() if r.fields.get("proposal") == name]
