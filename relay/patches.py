"""The changes between two states of a project's files."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True)
class FileChange:
    path: str
    added: int = 0  # lines
    removed: int = 0
    is_binary: bool = False
    renamed_from: str = ""


@dataclass(frozen=True)
class Diff:
    files: tuple[FileChange, ...]
    patch: str
    files_cut: int = 0  # how many files are truncated in `patch`
    files_withheld: int = 0  # how many more have changed, and may hold secrets


def by_file(patch: str) -> list[str]:
    """Each file's part of a patch. One whose type has changed has its header twice, in one part."""
    sections = filter(None, re.split(r"(?m)^(?=diff --git )", patch))
    return ["".join(same) for _, same in groupby(sections, lambda text: text.partition("\n")[0])]
