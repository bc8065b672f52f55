"""The settings that were offered for each project, and their table."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from relay.manifests.proposal import SuggestedSettings
from router.store.table import Table


@dataclass(frozen=True)
class SettingsOffer:
    project: str
    path: str
    place: int
    # Due: the manifests are still to be read. For a gate: the same, but only a check is worth a
    # card. Empty: they gave nothing to propose.
    state: Literal["due", "for_gate", "empty", "open", "accepted", "stale"] = "due"
    suggested: SuggestedSettings = field(default_factory=SuggestedSettings)
    id: int = 0


class SettingsOffers(Table[SettingsOffer]):
    name, record = "settings_offers", SettingsOffer

    async def due(self) -> list[int]:
        return [offer.id for offer in await self._all("WHERE state IN ('due', 'for_gate')")]

    async def open(self, project: str) -> list[SettingsOffer]:
        """The project's cards that can be accepted, oldest first."""
        return await self._all("WHERE state = 'open' AND project = ? ORDER BY id", project)

    async def has_any(self, project: str) -> bool:
        return await self._first("WHERE project = ?", project) is not None
