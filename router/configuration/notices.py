"""What the user is told about settings."""

from __future__ import annotations

from typing import Literal

from router.configuration.store import Override
from router.model.notices import Notice


class OverrideList(Notice, tag="OverrideList"):
    overrides: tuple[Override, ...]


class OverrideEnded(Notice, tag="OverrideEnded"):
    why: Literal["edited", "dropped", "invalid"]
    key: str
    value: str  # the config's, which applies again
    cause: str = ""  # why it is invalid
