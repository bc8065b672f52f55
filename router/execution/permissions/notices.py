"""What the `!grants` command says."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.model.messages import Action
from router.model.notices import Notice
from router.model.verdicts import GrantKind

MAX_BUTTONS = 10  # for the newest grants; any other is taken back by its number


@dataclass(frozen=True)
class GrantRow:
    number: int
    kind: GrantKind
    value: str
    scope: Literal["project", "everywhere", "session"]


class GrantList(Notice, tag="GrantList"):
    rows: tuple[GrantRow, ...]

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(Action("revoke_grant", row.number) for row in self.rows[-MAX_BUTTONS:])


class GrantRevoked(Notice, tag="GrantRevoked"):
    row: GrantRow


class GrantUnknown(Notice, tag="GrantUnknown"):
    number: int
