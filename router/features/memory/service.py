"""Reads and writes memory for the user and for Claude."""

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
from router.features.memory.files import CAPS, FULL, MemoryFiles, UnreadableError
from router.features.memory.notices import (
    MemoryChanged,
    MemoryNote,
    MemoryOffered,
    MemoryRefused,
    MemoryShown,
    MemoryVersions,
    Page,
)
from router.features.memory.screening import Refusal
from router.features.memory.store import Book, Versions

VERSIONS_LISTED = 15
MIN_REASON = 6  # characters
_HEADINGS: dict[Book, str] = {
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


class Memo(BaseModel):
    text: str = Field(description="One short, lasting fact that holds in every project")
    constrains: str = Field(description="How it will change what you reason or do in future")
    about_user: bool = Field(default=False, description="About the user, rather than the work")


@dataclass(frozen=True)
class MemoryService:
    books: MemoryFiles
    mask: Callable[[str], str]

    async def instructions(self, app: AppContext, lane: Lane) -> str:
        sections = []
        async with app.store.transaction() as tx:
            for book, heading in _HEADINGS.items():
                try:
                    held = await self.books.read(tx, book)
                except UnreadableError as error:
                    card = f"memory:{tx.now // DAY}:{error}"  # so that it is said once a day
                    if lane.place and not await tx.outbox.by_edit_key(card):
                        notice = MemoryNote("unreadable", str(error))
                        await tx.outbox.add(lane.place, notice, edit_key=card)
                    continue
                sections += [f"# {heading} ({book})\n{files.SEPARATOR.join(held)}"] * bool(held)
        return "\n\n".join(sections)

    async def save(self, app: AppContext, _lane: Lane, task: Task, memo: Memo) -> str:
        book: Book = "USER.md" if memo.about_user else "MEMORY.md"
        marks = await screening.project_marks(app)
        async with app.store.transaction() as tx:
            outcome = await self._add(tx, book, memo.text, marks, memo.constrains)
            if isinstance(outcome, MemoryChanged):
                await tx.outbox.add(task.place, outcome)
                return "Saved."
            if outcome.why == "nearly_full" and (
                event := await tx.events.last(events.MemoryWriteRefused)
            ):
                offer = MemoryOffered(event.id, event.text, memo.constrains, int(outcome.detail))
                await tx.outbox.add(task.place, offer)
        raise ToolError(f"Not saved. {_FOR_CLAUDE[outcome.why].format(outcome.detail)}")

    async def on_press(self, app: AppContext, press: Press) -> Notice | None:
        marks = await screening.project_marks(app)
        async with app.store.transaction() as tx:
            record = await tx.events.find(press.action.ref)
            event = record and record.event
            if not (isinstance(event, events.MemoryWriteRefused) and event.why == "nearly_full"):
                return SimpleReply("too_late")
            try:
                outcome = await self._add(tx, files.named(event.file), event.text, marks)
            except UnreadableError as error:
                return MemoryNote("unreadable", str(error))
            if isinstance(outcome, MemoryRefused):
                return outcome
            await tx.outbox.add(press.place, outcome)
        return None

    async def on_command(self, ctx: MessageContext) -> None:
        marks = await screening.project_marks(ctx.app)
        async with ctx.mark_handled() as tx:
            try:
                notice = await self._command(tx, ctx.argument, marks)
            except UnreadableError as error:
                notice = MemoryNote("unreadable", str(error))
            await tx.outbox.add(ctx.message.place, notice)

    async def _command(self, tx: Transaction, typed: str, marks: dict[str, str]) -> Notice:
        held = {book: await self.books.read(tx, book) for book in CAPS}
        if not typed.strip():
            return MemoryShown(tuple(page(book, entries) for book, entries in held.items()))
        match _SUBCOMMANDS.parse(typed):
            case Subcommand("add", text):
                if flag := re.match(r"(--|－－|[—–]{1,2})user(\s|$)", text, re.I):
                    return await self._add(tx, "USER.md", text[flag.end() :], marks)
                return await self._add(tx, "MEMORY.md", text, marks)
            case Subcommand("forget", text):
                return await self._forget(tx, held, text)
            case Subcommand("restore", number) if number:
                return await self._restore(tx, int(number))
            case Subcommand("versions" | "restore", number):
                listed = await Versions(tx).before(int(number or sys.maxsize), VERSIONS_LISTED)
                return MemoryVersions(tuple(listed)) if listed else MemoryNote("no_versions")
        return Misused("memory")

    async def _add(
        self,
        tx: Transaction,
        book: Book,
        text: str,
        marks: dict[str, str],
        reason: str | None = None,
    ) -> MemoryChanged | MemoryRefused:
        """Only Claude gives a `reason`."""
        by: Literal["user", "claude"] = "user" if reason is None else "claude"
        text = re.sub(r"\r\n?", "\n", text).strip()
        held = {name: await self.books.read(tx, name) for name in CAPS}
        after = [*held[book], text]
        refusal = screening.screen(text, chain(*held.values()), marks, self.mask)
        refusal = refusal or _for_room(page(book, after), reason)
        if refusal:
            kept = "" if refusal.why == "secret" else text[: max(CAPS.values())]
            await tx.events.add(events.MemoryWriteRefused(kept, refusal.why, by, book))
            return MemoryRefused(refusal.why, refusal.detail, book)
        await self.books.write(tx, book, after, by)
        return _changed(by, book, after, text)

    async def _forget(self, tx: Transaction, held: dict[Book, list[str]], typed: str) -> Notice:
        """By its number, as in m2, or by some of its words."""
        wanted = grammar.key(typed)
        places = [(book, index) for book, entries in held.items() for index in range(len(entries))]
        found = [(b, i) for b, i in places if wanted == f"{b[0].lower()}{i + 1}"]
        if wanted and not re.fullmatch(r"[um]?\d+", wanted):
            found = [(b, i) for b, i in places if wanted in grammar.key(held[b][i])]
        if len(found) != 1:
            return MemoryNote("several" if found else "no_entry")
        [(book, index)] = found
        entry = held[book].pop(index)
        await self.books.write(tx, book, held[book], "user")
        return _changed("forgotten", book, held[book], entry)

    async def _restore(self, tx: Transaction, number: int) -> Notice:
        if (version := await Versions(tx).find(number)) is None:
            return MemoryNote("no_version", str(number))
        held = files.entries(version.text)
        await self.books.write(tx, version.book, held, "restored")
        return _changed("restored", version.book, held, f"v{number}")


def page(book: Book, held: list[str]) -> Page:
    return Page(book, tuple(held), files.size(held), CAPS[book])


def _for_room(after: Page, reason: str | None) -> Refusal | None:
    if reason is not None and len(reason.strip()) < MIN_REASON:
        return Refusal("no_reason")
    if after.used > after.cap:
        return Refusal("over_cap", f"{after.used}/{after.cap}")
    if reason is not None and after.used > FULL * after.cap:
        return Refusal("nearly_full", str(after.percent))
    return None


def _changed(
    why: Literal["user", "claude", "forgotten", "restored"], book: Book, held: list[str], text: str
) -> MemoryChanged:
    now = page(book, held)
    return MemoryChanged(why, book, text, now.percent, now.is_nearly_full)
