"""The proposal action that takes an entry out of a memory file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from router.api import AppContext, Transaction, events
from router.features.gates.changes import Check
from router.features.memory import files
from router.features.memory.files import MemoryFiles
from router.features.memory.governor.suggestions import is_repetition
from router.features.memory.store import FileName
from router.features.proposals.proposal import Proposal


def still_applies(proposal: Proposal, entries: Sequence[str]) -> bool:
    return _is_safe(proposal) and set(files.split_entries(proposal.change["old"])) <= set(entries)


def _is_safe(proposal: Proposal) -> bool:
    """Whether the user picks what goes, or it only repeats what stays.

    Earlier releases stored proposals that are neither.
    """
    kept = proposal.change["new"]
    return bool(proposal.options) or all(is_repetition(e, kept) for e in _going(proposal))


def _going(proposal: Proposal) -> list[str]:
    if proposal.options:
        return [proposal.picked]
    return [e for e in files.split_entries(proposal.change["old"]) if e != proposal.change["new"]]


@dataclass(frozen=True)
class MemoryEdit:
    """Removes an entry. If the proposal names a project, the entry goes into its history."""

    memory_files: MemoryFiles

    async def applies(self, app: AppContext, tx: Transaction, proposal: Proposal) -> bool:
        return still_applies(proposal, (await self._read(tx, proposal))[1])

    async def snapshot(self, app: AppContext, proposal: Proposal) -> str:
        async with app.store.transaction() as tx:
            return files.SEPARATOR.join((await self._read(tx, proposal))[1])

    async def smoke(self, app: AppContext, proposal: Proposal) -> Check:
        return Check("unverified")

    async def apply(self, app: AppContext, proposal: Proposal) -> bool:
        if not _is_safe(proposal):
            await self.undo(app, proposal, "")  # an earlier release may have begun it
            return False
        going, project = _going(proposal), proposal.change["project"]
        async with app.store.transaction() as tx:
            file, entries = await self._read(tx, proposal)
            # After a crash this step may be repeated.
            if (kept := [entry for entry in entries if entry not in going]) != entries:
                if not still_applies(proposal, entries):
                    return False
                await self.memory_files.write(tx, file, kept, "proposal")
            last = await tx.events.last(events.MemoryMovedToHistory)
            if project and not (last and last.text == proposal.picked):
                await tx.events.add(events.MemoryMovedToHistory(proposal.picked, project))
        return True

    async def undo(self, app: AppContext, proposal: Proposal, snapshot: str) -> None:
        """Bring back only this proposal's entries, so that later additions stay."""
        async with app.store.transaction() as tx:
            file, entries = await self._read(tx, proposal)
            if missing := [entry for entry in _going(proposal) if entry not in entries]:
                await self.memory_files.write(tx, file, [*entries, *missing], "proposal")

    async def _read(self, tx: Transaction, proposal: Proposal) -> tuple[FileName, list[str]]:
        file = files.named(proposal.change["book"])
        return file, await self.memory_files.read(tx, file)
