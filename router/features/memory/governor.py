"""The weekly clean-up of memory: removes duplicates and dead links, and proposes other edits."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import combinations
from pathlib import Path

from router.api import AppContext, Transaction, channel_for_news, events, similarity
from router.features.gates.changes import Check, Finding
from router.features.memory import files, screening
from router.features.memory.files import CAPS, MemoryFiles, UnreadableError
from router.features.memory.notices import Governed
from router.features.memory.service import contents_of
from router.features.memory.store import FileName
from router.features.proposals import api as proposals
from router.features.proposals.proposal import CatalogueText, Proposal

SCHEDULE = "0 21 * * 0"
SIMILAR = 0.6
# An entry that says no more than which file to look in.
_POINTER = re.compile(
    r"[^\n。，,;；]{0,30}?(?:\bsee|详见|参见|见|→|->)[:：]?\s*"
    r"`?(~?/[\w./-]+\.[a-z0-9]{1,5})`?[。.]?",
    re.I,
)


async def govern(memory_files: MemoryFiles, app: AppContext) -> None:
    identifiers = await screening.project_identifiers(app)
    removed, pages = [], []
    # A path that this machine lacks may be on a worker, whose files cannot be listed from here.
    has_workers = any(project.host for project in app.settings.projects.values())
    async with app.store.transaction() as tx:
        if not (place := await channel_for_news(app.settings, tx)):
            return  # nothing is removed that the user could not be told of
        for file in CAPS:
            with suppress(UnreadableError):  # the next run reports it
                entries = await memory_files.read(tx, file)
                kept = [
                    entry
                    for entry in dict.fromkeys(entries)
                    if has_workers or not _is_dead_pointer(entry)
                ]
                if kept != entries:
                    await memory_files.write(tx, file, kept, "governor")
                    removed += [
                        e for e in dict.fromkeys(entries) if entries.count(e) > kept.count(e)
                    ]
                pages.append(contents_of(file, kept))
                await _lapse_outdated(tx, file, kept)
                for proposal in suggest_edits(file, kept, identifiers):
                    await proposals.propose(tx, proposal, place)
        nearly_full = tuple(one for one in pages if one.is_nearly_full)
        if removed or nearly_full:
            await tx.outbox.add(place, Governed(tuple(removed), nearly_full))


def _is_dead_pointer(entry: str) -> bool:
    """Whether the entry only points to a local file, and that file is gone."""
    if not (found := _POINTER.fullmatch(entry)):
        return False
    path = Path(found[1]).expanduser()
    # Anything else may be a URL's path, or a file on a server.
    is_ours = path.is_relative_to(Path.home()) or (
        path.parts[2:] and os.access(path.parent, os.X_OK)
    )
    return bool(is_ours) and not os.path.lexists(path)


async def _lapse_outdated(tx: Transaction, file: FileName, entries: Sequence[str]) -> None:
    for proposal in await proposals.open_for(tx, "memory"):
        if proposal.change["book"] == file and not _still_applies(proposal, entries):
            await proposals.lapse(tx, proposal.id)


def _still_applies(proposal: Proposal, entries: Sequence[str]) -> bool:
    return all(entry in entries for entry in files.split_entries(proposal.change["old"]))


def suggest_edits(
    file: FileName, entries: Sequence[str], identifiers: Mapping[str, str]
) -> Iterator[Proposal]:
    """Propose moving out project details and merging similar entries, each entry at most once."""

    def proposal(key: str, old: Sequence[str], new: str = "", project: str = "") -> Proposal:
        text = files.SEPARATOR.join(old)
        change = {"book": file, "old": text, "new": new, "project": project}
        target = f"{file}:{sha256(text.encode()).hexdigest()[:8]}"
        return Proposal(
            "governor",
            target,
            CatalogueText(f"evidence.{key}", {"project": project}),
            "memory",
            change,
        )

    left = list(entries)
    for entry in entries:
        if project := screening.project_in(entry, identifiers):
            left.remove(entry)
            yield proposal("sink", [entry], project=project)
    for one, other in combinations(list(left), 2):
        is_alike = similarity.score(similarity.bigrams(one), similarity.bigrams(other)) >= SIMILAR
        if is_alike and one in left and other in left:
            left = [entry for entry in left if entry not in (one, other)]
            yield proposal("alike", [one, other], max(other, one, key=len))


@dataclass(frozen=True)
class MemoryEdit:
    """Applies a proposal: replaces `old` entries by `new`, or moves them to a project's history."""

    memory_files: MemoryFiles

    async def snapshot(self, app: AppContext, proposal: Proposal) -> str:
        async with app.store.transaction() as tx:
            return files.SEPARATOR.join((await self._read(tx, proposal))[1])

    async def load(self, app: AppContext, proposal: Proposal) -> Check:
        entries = files.split_entries(await self.snapshot(app, proposal))
        if _still_applies(proposal, entries):
            return Check("passed")
        return Check("failed", Finding("outdated"))

    async def smoke(self, app: AppContext, proposal: Proposal) -> Check:
        return Check("unverified")

    async def apply(self, app: AppContext, proposal: Proposal) -> None:
        change = proposal.change
        async with app.store.transaction() as tx:
            await self._swap(tx, proposal, change["old"], change["new"])
            # After a crash this step may be repeated.
            last = await tx.events.last(events.MemoryMovedToHistory)
            if change["project"] and not (last and last.text == change["old"]):
                await tx.events.add(events.MemoryMovedToHistory(change["old"], change["project"]))

    async def undo(self, app: AppContext, proposal: Proposal, snapshot: str) -> None:
        """Reverse only this proposal's entries, so that later additions stay."""
        async with app.store.transaction() as tx:
            await self._swap(tx, proposal, proposal.change["new"], proposal.change["old"])

    async def _swap(self, tx: Transaction, proposal: Proposal, old: str, new: str) -> None:
        file, entries = await self._read(tx, proposal)
        going, coming = files.split_entries(old), files.split_entries(new)
        kept = [entry for entry in entries if entry not in going or entry in coming]
        after = list(dict.fromkeys([*kept, *coming]))
        if after != entries:
            await self.memory_files.write(tx, file, after, "proposal")

    async def _read(self, tx: Transaction, proposal: Proposal) -> tuple[FileName, list[str]]:
        file = files.named(proposal.change["book"])
        return file, await self.memory_files.read(tx, file)
