"""What a delivery's message is drawn from, besides its review and its change."""

from __future__ import annotations

from dataclasses import dataclass

from router.api import Table
from router.features.delivery.store import Tier
from router.features.gates.changes import Finding


@dataclass(frozen=True)
class Return:
    """One time that the work went back to Claude."""

    head: str  # the commit whose review rejected it, if one did
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class DeliveryMessage:
    lane: int
    place: int = 0
    attempt: int = 0  # the `action_serial` of the last attempt that wrote to it
    reviewer: str = ""
    head: str = ""  # the commit that is being reviewed, or has been
    tier: Tier = "T1"  # as Claude claimed it
    returns: tuple[Return, ...] = ()
    change: int = 0  # the merge, once it is in the gates
    observe_for: float = 0
    is_live: bool = False  # whether it is redrawn as the store changes
    id: int = 0

    @property
    def edit_key(self) -> str:
        return f"delivery:{self.lane}:{self.id}"


class DeliveryMessages(Table[DeliveryMessage]):
    name, record = "delivery_messages", DeliveryMessage

    async def of(self, lane: int, change: int = 0) -> DeliveryMessage:
        """The change's message, or with no change the one before the gates. Made if missing."""
        found = await self._first("WHERE lane = ? AND change = ?", lane, change)
        return found or await self.put(DeliveryMessage(lane, change=change))

    async def live(self) -> list[DeliveryMessage]:
        return await self._all("WHERE is_live")
