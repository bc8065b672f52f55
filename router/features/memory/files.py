"""Reads and writes USER.md and MEMORY.md, in hermes-agent's format, and keeps every version."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from relay.host import HostError
from router.api import Transaction, events
from router.features.memory.store import FileName, Version, Versions, Writer

CAPS: dict[FileName, int] = {"USER.md": 1375, "MEMORY.md": 2200}
NEARLY_FULL = 0.8
SEPARATOR = "\n§\n"
MAX_FILE = 64 * 1024
_BETWEEN = re.compile(r"^[ \t\u3000]*§[ \t\u3000]*$", re.M)


class UnreadableError(HostError):
    """A memory file cannot be read or written. The message names the file and the fix."""


def named(name: object) -> FileName:
    return next(file for file in CAPS if file == name)


def split_entries(text: str) -> list[str]:
    return [entry.strip() for entry in _BETWEEN.split(text) if entry.strip()]


def size(entries: Sequence[str]) -> int:
    return len(SEPARATOR.join(entries))


class MemoryFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    async def read(self, tx: Transaction, file: FileName) -> list[str]:
        """The file's entries. If it was edited by hand, that is recorded as a version."""
        path = tx.files.current((self.folder / file).resolve())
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
        last = await Versions(tx).last(file)
        if text != (last.text if last else ""):
            await _record_version(tx, Version(file, tx.now, "hand", text))
        return split_entries(text)

    async def write(
        self, tx: Transaction, file: FileName, entries: Sequence[str], why: Writer
    ) -> None:
        """Replace the entries. Call `read` first in this transaction, to keep a manual edit."""
        text, path = SEPARATOR.join(entries), (self.folder / file).resolve()
        try:
            tx.files.write(path, text.encode())
        except OSError as error:
            raise UnreadableError(f"{path} cannot be written: {error.strerror}") from None
        await _record_version(tx, Version(file, tx.now, why, text))


async def _record_version(tx: Transaction, version: Version) -> None:
    await Versions(tx).put(version)
    used, cap = size(split_entries(version.text)), CAPS[version.file]
    await tx.events.add(events.MemoryWritten(version.file, used, cap, version.why))
