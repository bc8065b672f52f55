"""Reads and writes memory for the user and for Claude."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from router import grammar
from router.calls import Call
from router.core import Core
from router.features import ToolError
from router.memory import books, screening
from router.memory.books import CAPS, FULL, Books, UnreadableError
from router.memory.notices import (
    MemoryChanged,
    MemoryNote,
    MemoryOffered,
    MemoryRefused,
    MemoryShown,
    MemoryVersions,
    Page,
)
from router.memory.screening import Refusal
from router.memory.store import Book, Versions
from router.messages import Press
from router.notices import Brief, Misused, Notice
from router.records import Lane, Task
from router.store.database import Transaction

VERSIONS_LISTED = 15
_HEADINGS: dict[Book, str] = {
    "USER.md": "About the user",
    "MEMORY.md": "Learnt earlier, for every project",
}
_FOR_CLAUDE = {
    "secret": "It looks like a secret, and none is ever remembered.",
    "malformed": "Save one entry at a time, with no line that is only §.",
    "project": "That is detail of project {}. Put it in that project's DESIGN.md or CLAUDE.md.",
    "duplicate": "Memory has that already: {}",
    "over_cap": "There is no room: {} characters.",
    "nearly_full": "Memory is nearly full, so the user has been asked. Do not try again.",
}


class Memo(BaseModel):
    text: str = Field(
        min_length=2, description="One short, lasting fact that holds in every project"
    )
    constrains: str = Field(
        min_length=8,
        max_length=500,
        description="How it will change what you reason or do in future",
    )
    about_user: bool = Field(
        default=False, description="About the user, rather than about the work"
    )


@dataclass(frozen=True)
class Keeper:
    books: Books
    mask: Callable[[str], str]

    async def instructions(self, core: Core, lane: Lane) -> str:
        sections = []
        async with core.store.transaction() as tx:
            for book, heading in _HEADINGS.items():
                try:
                    held = await self.books.read(tx, book)
                except UnreadableError as error:
                    if lane.place and not await tx.outbox.card(card := f"memory:{error}"):
                        await tx.outbox.add(
                            lane.place, MemoryNote("unreadable", str(error)), card=card
                        )
                    continue
                sections += [f"# {heading} ({book})\n{books.SEPARATOR.join(held)}"] * bool(held)
        return "\n\n".join(sections)

    async def save(self, core: Core, _lane: Lane, task: Task, memo: Memo) -> str:
        book: Book = "USER.md" if memo.about_user else "MEMORY.md"
        marks = await screening.project_marks(core)
        try:
            async with core.store.transaction() as tx:
                outcome = await self._add(tx, book, memo.text.strip(), marks, "claude")
                if isinstance(outcome, MemoryChanged):
                    await tx.outbox.add(task.place, outcome)
                    return "Saved."
                if outcome.why == "nearly_full" and (
                    event := await tx.events.last("memory_refused")
                ):
                    offer = MemoryOffered(
                        event.id, event.text, memo.constrains, int(outcome.detail)
                    )
                    await tx.outbox.add(task.place, offer)
        except UnreadableError as error:
            raise ToolError(str(error)) from None
        raise ToolError(f"Not saved. {_FOR_CLAUDE[outcome.why].format(outcome.detail)}")

    async def on_press(self, core: Core, press: Press) -> Notice | None:
        marks = await screening.project_marks(core)
        async with core.store.transaction() as tx:
            event = await tx.events.find(press.action.ref)
            if event is None or event.data.get("why") != "nearly_full":
                return Brief("too_late")
            try:
                outcome = await self._add(
                    tx, _book(str(event.data["book"])), event.text, marks, "user"
                )
            except UnreadableError as error:
                return MemoryNote("unreadable", str(error))
            if isinstance(outcome, MemoryRefused):
                return outcome
            await tx.outbox.add(press.place, outcome)
        return None

    async def on_command(self, call: Call) -> None:
        marks = await screening.project_marks(call.core)
        async with call.settle() as tx:
            try:
                notice = await self._command(tx, call.argument, marks)
            except UnreadableError as error:
                notice = MemoryNote("unreadable", str(error))
            await tx.outbox.add(call.message.place, notice)

    async def _command(self, tx: Transaction, typed: str, marks: dict[str, str]) -> Notice:
        held = {book: await self.books.read(tx, book) for book in CAPS}
        if not typed.strip():
            return MemoryShown(tuple(page(book, entries) for book, entries in held.items()))
        if (text := grammar.after("add", typed)) and text.strip():
            flag = re.match(r"\s*(--|－－|[—–]{1,2})user\s+", text, re.I)
            book: Book = "USER.md" if flag else "MEMORY.md"
            return await self._add(
                tx, book, text[flag.end() if flag else 0 :].strip(), marks, "user"
            )
        if (text := grammar.after("forget", typed)) and text.strip():
            return await self._forget(tx, held, text)
        if found := re.fullmatch(r"(versions|restore)v?(\d{1,9})?", grammar.key(typed)):
            if found[1] == "restore" and found[2]:
                return await self._restore(tx, int(found[2]))
            listed = await Versions(tx).before(int(found[2] or sys.maxsize), VERSIONS_LISTED)
            return MemoryVersions(tuple(listed)) if listed else MemoryNote("no_versions")
        return Misused("memory")

    async def _add(
        self,
        tx: Transaction,
        book: Book,
        text: str,
        marks: dict[str, str],
        by: Literal["user", "claude"],
    ) -> MemoryChanged | MemoryRefused:
        held = {str(name): await self.books.read(tx, name) for name in CAPS}
        after = [*held[book], text]
        used, cap = books.size(after), CAPS[book]
        refusal = screening.screen(text, held, marks, self.mask)
        if refusal is None and used > cap:
            refusal = Refusal("over_cap", f"{used}/{cap}")
        elif refusal is None and by == "claude" and used > FULL * cap:
            refusal = Refusal("nearly_full", str(100 * used // cap))
        if refusal:
            kept = "" if refusal.why == "secret" else text[: max(CAPS.values())]
            await tx.events.add("memory_refused", text=kept, why=refusal.why, by=by, book=book)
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
        held = books.entries(version.text)
        await self.books.write(tx, version.book, held, "restored")
        return _changed("restored", version.book, held, f"v{number}")


def page(book: Book, held: list[str]) -> Page:
    return Page(book, tuple(held), books.size(held), CAPS[book])


def _changed(
    why: Literal["user", "claude", "forgotten", "restored"], book: Book, held: list[str], text: str
) -> MemoryChanged:
    used, cap = books.size(held), CAPS[book]
    return MemoryChanged(why, book, text, 100 * used // cap, used >= FULL * cap)


def _book(name: str) -> Book:
    return "USER.md" if name == "USER.md" else "MEMORY.md"
