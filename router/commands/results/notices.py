"""What `!diff` and a result's buttons tell the user."""

from __future__ import annotations

from typing import Literal

from relay.patches import FileChange
from router.model.notices import Notice


class DiffShown(Notice, tag="Changes"):
    """The files that have changed, and the whole patch."""

    patch: str
    files: tuple[FileChange, ...] = ()
    files_cut: int = 0
    turn: int = 0  # or 0 for the whole iteration
    last_turn: int = 0
    stat: str = ""  # in place of `files`, if an earlier release stored the notice


class FileDiffShown(Notice, tag="FileChanges"):
    """The patch of one file."""

    patch: str
    file: FileChange
    number: int
    count: int  # of the files that have changed
    nearby: tuple[str, ...]  # the paths of those around it
    first_nearby: int  # the number of the first of these
    turn: int = 0


class NoSuchChange(Notice, tag="NoSuchChange"):
    why: Literal["no_turns", "turn", "file", "expired"]
    count: int = 0  # how many there are


class StaleResult(Notice, tag="StaleResult"):
    """What has happened since a result, so that its button no longer applies."""

    why: Literal["moved", "abandoned", "merged", "working", "changed", "answered", "undone"]
    at: float = 0
    request: str = ""
