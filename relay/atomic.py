"""Writes a file so that a crash leaves either the old one or the new one, never a part."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(file: Path, mode: int = 0o600) -> Iterator[Path]:
    """Yield an empty draft, which takes the name of `file` once the block has filled it.

    A link at that name is replaced, not followed.
    """
    draft = draft_of(file)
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


def copy(source: Path, target: Path) -> None:
    """The copy has the mode and the times of the source."""
    with replacing(target) as draft:
        shutil.copy2(source, draft)
