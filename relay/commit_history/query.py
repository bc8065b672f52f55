"""A question about a project's commits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

HistoryAction = Literal["log", "show", "blame", "diff"]


@dataclass(frozen=True)
class HistoryQuery:
    action: HistoryAction
    revision: str = "HEAD"  # for log and diff, also `A..B` or `A...B`
    path: str = ""  # from the project's directory
    since: str = ""  # for log: ISO times with their offsets
    until: str = ""
    offset: int = 0  # lines of the output to skip
