"""The card that proposes a project's settings."""

from __future__ import annotations

from typing import Literal

from relay.manifests.proposal import SuggestedSettings
from router.model.messages import Action
from router.model.notices import Notice


class SettingsOffered(Notice, tag="SettingsOffered"):
    offer: int
    project: str
    suggested: SuggestedSettings
    state: Literal["open", "accepted", "stale"] = "open"

    @property
    def actions(self) -> tuple[Action, ...]:
        return (Action("accept_settings", self.offer),) if self.state == "open" else ()


class OfferNote(Notice, tag="OfferNote"):
    why: Literal["accepted", "stale", "none_open"]


class NothingToOffer(Notice, tag="NothingToOffer"):
    missing: tuple[str, ...]
    unreadable: tuple[str, ...]
