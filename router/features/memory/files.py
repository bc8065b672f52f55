"""USER.md and MEMORY.md, in hermes-agent's format. Whatever they have held is kept as a version."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from relay.host import HostError
from router.api import Transaction, events
from router.features.memory.store import Book, Version, Versions

CAPS: dict[Book, int] = {"USER.md": 1375, "MEMORY.md": 2200}
FULL = 0.8
SEPARATOR = "\n§\n"
MAX_FILE = 64 * 1024
_BETWEEN = re.compile(r"^[ \t\u3000]*§[ \t\u3000]*$", re.M)

Why = Literal["user", "claude", "governor", "proposal", "restored"]


class UnreadableError(HostError):
    """The text names the file and the mend."""


def named(name: object) -> Book:
    return next(book for book in CAPS if book == name)


def entries(text: str) -> list[str]:
    return [entry.strip() for entry in _BETWEEN.split(text) if entry.strip()]


def size(held: Sequence[str]) -> int:
    return len(SEPARATOR.join(held))


class MemoryFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    async def read(self, tx: Transaction, book: Book) -> list[str]:
        """An edit by hand is noticed here."""
        path = tx.files.current((self.folder / book).resolve())
        try:
            if path.exists() and path.stat().st_size > MAX_FILE:
                raise UnreadableError(f"{path} is over {MAX_FILE // 1024} KB. Shorten it.")
            text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        except UnicodeDecodeError:
            raise UnreadableError(f"{path} is not UTF-8. Save it as UTF-8.") from None
        except OSError as error:
            raise UnreadableError(f"{path}: {error.strerror}") from None
        if "\0" in text:
            raise UnreadableError(f"{path} is not plain text. Save it as UTF-8.")
        last = await Versions(tx).last(book)
        if text != (last.text if last else ""):
            await _note(tx, Version(book, tx.now, "hand", text))
        return entries(text)

    async def write(self, tx: Transaction, book: Book, held: Sequence[str], why: Why) -> None:
        """The caller has read the book in this transaction."""
        text, path = SEPARATOR.join(held), (self.folder / book).resolve()
        try:
            tx.files.write(path, text.encode())
        except OSError as error:
            raise UnreadableError(f"{path} cannot be written: {error.strerror}") from None
        await _note(tx, Version(book, tx.now, why, text))


async def _note(tx: Transaction, version: Version) -> None:
    await Versions(tx).put(version)
    used, cap = size(entries(version.text)), CAPS[version.book]
    await tx.events.add(events.MemoryWritten(version.book, used, cap, version.why))
