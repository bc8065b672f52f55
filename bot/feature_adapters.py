"""Gives the observer access to memory and rules, since features cannot import others."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from router.api import Transaction
from router.features.memory.files import CAPS, MemoryFiles, UnreadableError
from router.features.memory.governor import suggestions
from router.features.proposals.proposal import CatalogueText, Proposal
from router.features.rules.drafts import new_rule
from router.features.rules.library import REMOVED, Library
from router.features.rules.rule import Rule


async def make_room(
    memory: MemoryFiles, tx: Transaction, name: str, evidence: CatalogueText
) -> Proposal | None:
    """A choice of entries to remove from the memory file `name`, if it can be read."""
    file = next(file for file in CAPS if file == name)
    with suppress(UnreadableError):  # the next run reports it
        return suggestions.make_room(file, await memory.read(tx, file), evidence)
    return None


@dataclass(frozen=True)
class Rulebook:
    """The library, as the observer's proposals use it."""

    library: Library

    def clashes(self, text: str, match: str) -> bool:
        self.library.refresh()
        return self.library.conflict(new_rule("ban", text, 0, match=match)) is not None

    def monitor(self, tx: Transaction, name: str, text: str, match: str) -> None:
        """Add a monitor-level ban for the proposal `name`, unless it already has a rule."""
        if not self._made_by(name):
            self.library.add(
                new_rule("ban", text, tx.now, match=match, level="monitor", proposal=name), tx.files
            )

    def remove(self, tx: Transaction, name: str) -> None:
        """Retire the rules that the proposal `name` added."""
        for rule in self._made_by(name):
            self.library.retire(rule, REMOVED, tx.files)

    def _made_by(self, name: str) -> list[Rule]:
        self.library.refresh()
        return [r for r in self.library.rules.values() if r.fields.get("proposal") == name]
