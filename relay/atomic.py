"""Writes files atomically: a crash leaves the old file or the new one, never a partial one."""

from __future__ import annotations

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

_locks: WeakValueDictionary[Path, threading.Lock] = WeakValueDictionary()  # by draft in use
_locks_guard = threading.Lock()


@contextmanager
def replacing(file: Path, mode: int = 0o600) -> Iterator[Path]:
    """Yield an empty temporary file, which replaces `file` when the block succeeds.

    A link at that name is replaced, not followed. Threads that write one file take turns, since
    they share its draft.
    """
    draft = draft_of(file)
    with _locks_guard:
        lock = _locks.setdefault(draft, threading.Lock())
    with lock:
        draft.unlink(missing_ok=True)
        try:
            draft.touch(mode=mode, exist_ok=False)
            with draft.open("rb") as written:
                yield draft
                os.fsync(written.fileno())
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


def draft_of(file: Path) -> Path:
    """The temporary name for `file`. It is fixed, so the next write removes a leftover."""
    return file.with_name(f".{file.name[:60]}.partial")


def write(file: Path, data: bytes, mode: int = 0o600) -> None:
    with replacing(file, mode) as draft:
        draft.write_bytes(data)


def write_if_changed(file: Path, data: bytes) -> None:
    """For a file that is often written again: reading it is far cheaper than syncing it."""
    if file.is_symlink() or not file.is_file() or file.read_bytes() != data:
        write(file, data)


def copy(source: Path, target: Path) -> None:
    """Copy a file atomically, keeping its mode and timestamps."""
    with replacing(target) as draft:
        shutil.copy2(source, draft)
