"""`Notice`, the base of everything that a user is told, and the notices by tag."""

from __future__ import annotations

from typing import ClassVar, dataclass_transform

from router.model.messages import Action
from router.model.stored import Tagged

BY_TAG: dict[str, type[Notice]] = {}


@dataclass_transform(frozen_default=True)
class Notice(Tagged):
    pings: ClassVar[bool] = False  # only a question, a result or a failure does
    unarchives: ClassVar[bool] = True  # whether it is worth bringing an archived thread back for

    def __init_subclass__(cls, *, tag: str) -> None:
        cls._register(tag, BY_TAG)

    @property
    def actions(self) -> tuple[Action, ...]:
        return ()
