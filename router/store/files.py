"""Changes to the state directory's files that happen once, and only if their transaction commits.

New content is first written beside its file. The transaction records the renames that put it in
place, and they follow the commit, or the next start if the process dies in between.
"""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from relay import atomic
from router.store.table import Table


class Files:
    """Writes and moves files immediately, for a caller that has no transaction."""

    def current(self, path: Path) -> Path:
        """The file to read for the content of `path`, including uncommitted changes."""
        return path

    def write(self, path: Path, data: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        atomic.write(path, data)

    def move(self, source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        source.rename(target)

    def exists(self, path: Path) -> bool:
        return os.path.lexists(path)

    def read(self, path: Path) -> bytes:
        """The file's content, which is empty if the file is missing."""
        return self.current(path).read_bytes() if self.current(path).exists() else b""


@dataclass(frozen=True)
class Rename:
    source: str
    target: str
    replaces: str  # the digest of what the target held, or empty if it did not exist
    id: int = 0

    def apply(self, root: Path) -> bool:
        """Rename, unless already done. Returns False if the target has been edited."""
        source, target = root / self.source, root / self.target
        if not os.path.lexists(source):
            return True
        if _digest(target) != self.replaces:
            return False
        source.replace(target)
        _sync(target.parent)
        return True


class Renames(Table[Rename]):
    name, record = "renames", Rename

    async def all(self) -> list[Rename]:
        return await self._all("ORDER BY id")


class StagedFiles(Files):
    """One transaction's changes. Until it commits, every file keeps its old content."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._drafts: dict[Path, Path] = {}  # by the file that each will replace
        self._targets: set[Path] = set()
        self.renames: list[Rename] = []

    def current(self, path: Path) -> Path:
        return self._drafts.get(path, path)

    def exists(self, path: Path) -> bool:
        return path in self._targets or os.path.lexists(path)

    def write(self, path: Path, data: bytes) -> None:
        # The name is fixed, so that the next write clears away a draft that a crash has left.
        draft = path.with_name(f".{path.name}.partial")
        super().write(draft, data)
        if path not in self._drafts:
            self.move(draft, path)
            self._drafts[path] = draft

    def move(self, source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.renames.append(Rename(self._name(source), self._name(target), _digest(target)))
        self._targets.add(target)

    def sync(self) -> None:
        """Flush the drafts' folders: a draft lost in a power cut would look renamed."""
        for folder in {draft.parent for draft in self._drafts.values()}:
            _sync(folder)

    def discard(self) -> None:
        for draft in self._drafts.values():
            with suppress(OSError):
                draft.unlink()

    def _name(self, path: Path) -> str:
        return os.path.relpath(path.parent.resolve() / path.name, self._root)


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest() if path.exists() else ""


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some file systems cannot sync a folder
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
