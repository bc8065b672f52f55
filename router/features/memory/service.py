"""Handles `!memory` and the `save_memory` tool, and puts memory in the system prompt."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from pydantic import BaseModel, Field

from router.api import (
    DAY,
    AppContext,
    Lane,
    MessageContext,
    Misused,
    Notice,
    Press,
    PromptEntry,
    PromptSection,
    SimpleReply,
    Subcommand,
    Subcommands,
    Task,
    ToolError,
    Transaction,
    events,
    grammar,
)
from router.features.memory import files, screening
from router.features.memory.commands import USER_FLAG
from router.features.memory.files import CAPS, NEARLY_FULL, MemoryFiles, UnreadableError
from router.features.memory.notices import (
    FileContents,
    MemoryChanged,
    MemoryNote,
    MemoryOffered,
    MemoryRefused,
    MemoryShown,
    MemoryVersions,
)
from router.features.memory.screening import Refusal
from router.features.memory.store import FileName, Versions

VERSIONS_LISTED = 15
MIN_REASON = 6  # characters
_HEADINGS: dict[FileName, str] = {
    "USER.md": "About the user",
    "MEMORY.md": "Learnt earlier, for every project",
}
_FOR_CLAUDE = {
    "secret": "It looks like a secret, and none is ever remembered.",
    "malformed": "Save one entry at a time, with no line that is only §.",
    "project": "That is detail of project {}. Put it in that project's DESIGN.md or CLAUDE.md.",
    "duplicate": "Memory has that already: {}",
    "no_reason": "Say in `constrains` how it will change what you reason or do.",
    "over_cap": "There is no room: {} characters.",
    "nearly_full": "Memory is nearly full, so the user has been asked. Do not try again.",
}
_SUBCOMMANDS = Subcommands(
    alone=("versions", "restore"),
    with_number=("versions", "restore"),
    with_text=("add", "forget"),
    number_prefix="v?",
)


class SaveMemoryArguments(BaseModel):
    text: str = Field(description="One short, lasting fact that holds in every project")
    constrains: str = Field(description="How it will change what you reason or do in future")
    about_user: bool = Field(default=False, description="About the user, rather than the work")


@dataclass(frozen=True)
class MemoryService:
    memory_files: MemoryFiles
    mask: Callable[[str], str]

    async def instructions(self, app: AppContext, lane: Lane) -> list[PromptSection]:
        sections = []
        async with app.store.transaction() as tx:
            for file, heading in _HEADINGS.items():
                try:
                    entries = await self.memory_files.read(tx, file)
                except UnreadableError as error:
                    edit_key = f"memory:{tx.now // DAY}:{error}"  # so that it is said once a day
                    if lane.place and not await tx.outbox.by_edit_key(edit_key):
                        notice = MemoryNote("unreadable", str(error))
                        await tx.outbox.add(lane.place, notice, edit_key=edit_key)
                    continue
                if entries:
                    text, listed = f"# {heading} ({file})", tuple(map(PromptEntry, entries))
                    sections.append(PromptSection(file, text, listed, files.SEPARATOR))
        return sections

    async def save(
        self, app: AppContext, _lane: Lane, task: Task, arguments: SaveMemoryArguments
    ) -> str:
        file: FileName = "USER.md" if arguments.about_user else "MEMORY.md"
        identifiers = await screening.project_identifiers(app)
        async with app.store.transaction() as tx:
            outcome = await self._add(tx, file, arguments.text, identifiers, arguments.constrains)
            if isinstance(outcome, MemoryChanged):
                await tx.outbox.add(task.place, outcome)
                return "Saved."
            if outcome.why == "nearly_full" and (
                event := await tx.events.last(events.MemoryWriteRefused)
            ):
                offer = MemoryOffered(
                    event.id, event.text, arguments.constrains, int(outcome.detail)
                )
                await tx.outbox.add(task.place, offer)
        raise ToolError(f"Not saved. {_FOR_CLAUDE[outcome.why].format(outcome.detail)}")

    async def on_press(self, app: AppContext, press: Press) -> Notice | None:
        identifiers = await screening.project_identifiers(app)
        async with app.store.transaction() as tx:
            record = await tx.events.find(press.action.ref)
            event = record and record.event
            if not (isinstance(event, events.MemoryWriteRefused) and event.why == "nearly_full"):
                return SimpleReply("too_late")
            try:
                outcome = await self._add(tx, files.named(event.file), event.text, identifiers)
            except UnreadableError as error:
                return MemoryNote("unreadable", str(error))
            if isinstance(outcome, MemoryRefused):
                return outcome
            await tx.outbox.add(press.place, outcome)
        return None

    async def on_command(self, ctx: MessageContext) -> None:
        identifiers = await screening.project_identifiers(ctx.app)
        async with ctx.mark_handled() as tx:
            try:
                notice = await self._command(tx, ctx.argument, identifiers)
            except UnreadableError as error:
                notice = MemoryNote("unreadable", str(error))
            await tx.outbox.add(ctx.message.place, notice)

    async def _command(self, tx: Transaction, typed: str, identifiers: dict[str, str]) -> Notice:
        entries = {file: await self.memory_files.read(tx, file) for file in CAPS}
        if not typed.strip():
            return MemoryShown(tuple(contents_of(file, entries[file]) for file in CAPS))
        match _SUBCOMMANDS.parse(typed):
            case Subcommand("add", text):
                if flag := USER_FLAG.match(text):
                    return await self._add(tx, "USER.md", text[flag.end() :], identifiers)
                return await self._add(tx, "MEMORY.md", text, identifiers)
            case Subcommand("forget", text):
                return await self._forget(tx, entries, text)
            case Subcommand("restore", number) if number:
                return await self._restore(tx, int(number))
            case Subcommand("versions" | "restore", number):
                listed = await Versions(tx).before(int(number or sys.maxsize), VERSIONS_LISTED)
                return MemoryVersions(tuple(listed)) if listed else MemoryNote("no_versions")
        return Misused("memory")

    async def _add(
        self,
        tx: Transaction,
        file: FileName,
        text: str,
        identifiers: dict[str, str],
        reason: str | None = None,
    ) -> MemoryChanged | MemoryRefused:
        """Screen the entry and save it. `reason` is None when the user, not Claude, adds it."""
        by: Literal["user", "claude"] = "user" if reason is None else "claude"
        text = re.sub(r"\r\n?", "\n", text).strip()
        entries = {name: await self.memory_files.read(tx, name) for name in CAPS}
        after = [*entries[file], text]
        refusal = screening.screen(text, chain(*entries.values()), identifiers, self.mask)
        refusal = refusal or _check_reason_and_room(contents_of(file, after), reason)
        if refusal:
            kept = "" if refusal.why == "secret" else text[: max(CAPS.values())]
            await tx.events.add(events.MemoryWriteRefused(kept, refusal.why, by, file))
            return MemoryRefused(refusal.why, refusal.detail, file)
        await self.memory_files.write(tx, file, after, by)
        return _changed(by, file, after, text)

    async def _forget(
        self, tx: Transaction, entries: dict[FileName, list[str]], typed: str
    ) -> Notice:
        """Remove the one entry that is named by its number, as in m2, or by some of its words."""
        wanted = grammar.key(typed)
        places = [(file, i) for file in entries for i in range(len(entries[file]))]
        if wanted and not re.fullmatch(r"[um]?\d+", wanted):
            found = [(file, i) for file, i in places if wanted in grammar.key(entries[file][i])]
        else:
            found = [(file, i) for file, i in places if wanted == f"{file[0].lower()}{i + 1}"]
        if len(found) != 1:
            return MemoryNote("several" if found else "no_entry")
        [(file, index)] = found
        entry = entries[file].pop(index)
        await self.memory_files.write(tx, file, entries[file], "user")
        return _changed("forgotten", file, entries[file], entry)

    async def _restore(self, tx: Transaction, number: int) -> Notice:
        if (version := await Versions(tx).find(number)) is None:
            return MemoryNote("no_version", str(number))
        entries = files.split_entries(version.text)
        await self.memory_files.write(tx, version.file, entries, "restored")
        return _changed("restored", version.file, entries, f"v{number}")


def contents_of(file: FileName, entries: list[str]) -> FileContents:
    return FileContents(file, tuple(entries), files.size(entries), CAPS[file])


def _check_reason_and_room(after: FileContents, reason: str | None) -> Refusal | None:
    if reason is not None and len(reason.strip()) < MIN_REASON:
        return Refusal("no_reason")
    if after.used > after.cap:
        return Refusal("over_cap", f"{after.used}/{after.cap}")
    if reason is not None and after.used > NEARLY_FULL * after.cap:
        return Refusal("nearly_full", str(after.percent))
    return None


def _changed(
    why: Literal["user", "claude", "forgotten", "restored"],
    file: FileName,
    entries: list[str],
    text: str,
) -> MemoryChanged:
    now = contents_of(file, entries)
    return MemoryChanged(why, file, text, now.percent, now.is_nearly_full)
