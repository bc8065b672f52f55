"""What the user is told about forking and abandoning."""

from __future__ import annotations

from typing import Literal

from router.model.messages import Action
from router.model.notices import Notice


class Abandoned(Notice, tag="Abandoned"):
    why: Literal["kept", "in_place"]
    lane: int
    name: str
    branch: str
    stopped: int  # requests, jobs, reviews and merges
    has_merged: bool  # some of its work is in the base, or past the point where a merge can stop

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("bring_back", self.lane),)


class ForkRefused(Notice, tag="ForkRefused"):
    why: Literal["busy", "in_place"]
