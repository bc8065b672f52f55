"""What the store itself has to tell the user."""

from __future__ import annotations

from typing import Literal

from router.model.notices import Notice


class FileNotChanged(Notice, tag="FileNotChanged"):
    """A change that was announced did not reach its file."""

    why: Literal["edited", "failed"]
    file: str
    detail: str
    pings = True


class RowSetAside(Notice, tag="RowSetAside"):
    """A stored row could not be decoded."""

    table: str
    key: str
    pings = True
