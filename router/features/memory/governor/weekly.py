"""The weekly clean-up of memory: removes what says nothing new, and proposes other edits."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from router.api import AppContext, Transaction, channel_for_news
from router.features.memory import screening
from router.features.memory.files import CAPS, MemoryFiles, UnreadableError
from router.features.memory.governor.edit import still_applies
from router.features.memory.governor.suggestions import make_room, suggest_edits
from router.features.memory.notices import FileContents, Governed
from router.features.memory.service import contents_of
from router.features.proposals import api as proposals
from router.features.proposals.proposal import CatalogueText

SCHEDULE = "0 21 * * 0"
# An entry that ends by saying which file to look in. What comes before may be worth keeping.
_POINTER = re.compile(
    r"(?P<before>[^\n。，,;；]{0,30}?)(?:\bsee|详见|参见|见|→|->)[:：]?\s*"
    r"`?(?P<path>~?/[\w./-]+\.[a-z0-9]{1,5})`?[。.]?",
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
                dead = [entry for entry in entries if not has_workers and _is_dead_pointer(entry)]
                empty = [entry for entry in dead if not _says_more(entry)]
                kept = [entry for entry in dict.fromkeys(entries) if entry not in empty]
                if kept != entries:
                    await memory_files.write(tx, file, kept, "governor")
                    removed += [
                        e for e in dict.fromkeys(entries) if entries.count(e) > kept.count(e)
                    ]
                pages.append(contents_of(file, kept))
                await _propose(tx, pages[-1], identifiers, dead, place)
        nearly_full = tuple(one for one in pages if one.is_nearly_full)
        if removed or nearly_full:
            await tx.outbox.add(place, Governed(tuple(removed), nearly_full))


def _says_more(pointer: str) -> bool:
    return bool((found := _POINTER.fullmatch(pointer)) and found["before"].strip())


def _is_dead_pointer(entry: str) -> bool:
    """Whether the entry points to a local file, and that file is gone."""
    if not (found := _POINTER.fullmatch(entry)):
        return False
    path = Path(found["path"]).expanduser()
    # Anything else may be a URL's path, or a file on a server.
    is_ours = path.is_relative_to(Path.home()) or (
        path.parts[2:] and os.access(path.parent, os.X_OK)
    )
    return bool(is_ours) and not os.path.lexists(path)


async def _propose(
    tx: Transaction, page: FileContents, identifiers: Mapping[str, str], dead: list[str], place: int
) -> None:
    for waiting in await proposals.open_for(tx, "memory"):
        if waiting.change["book"] == page.file and not still_applies(waiting, page.entries):
            await proposals.lapse(tx, waiting.id)
    for proposal in suggest_edits(page.file, page.entries, identifiers, dead):
        await proposals.propose(tx, proposal, place)
    evidence = CatalogueText("evidence.full", {"file": page.file, "percent": str(page.percent)})
    if page.is_nearly_full and (room := make_room(page.file, page.entries, evidence)):
        await proposals.propose(tx, room, place)
