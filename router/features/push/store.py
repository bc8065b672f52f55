"""The pushes that are under way or wait for the user. One that has ended is deleted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from relay.repo import Outgoing, PushRefusal
from router.api import Table


@dataclass(frozen=True)
class PushRequest:
    lane: int
    place: int
    user: int
    project: str
    base: str
    state: Literal["listing", "offered", "sending", "refused"] = "listing"
    to_new_branch: bool = False  # for a base that the remote protects
    serial: int = 0  # rises with each step, to detect an old button or an outdated attempt
    outgoing: Outgoing | None = None  # as last listed, with secrets masked
    refusal: PushRefusal | None = None
    id: int = 0

    @property
    def is_running(self) -> bool:
        return self.state in ("listing", "sending")

    @property
    def key(self) -> str:
        """Names its message, and its entry among what waits for the user."""
        return f"push:{self.id}"


class PushRequests(Table[PushRequest]):
    name, record = "push_requests", PushRequest

    async def of_lane(self, lane: int) -> PushRequest | None:
        return await self._first("WHERE lane = ?", lane)

    async def of_base(self, project: str, base: str) -> PushRequest | None:
        return await self._first("WHERE project = ? AND base = ?", project, base)

    async def running(self) -> list[PushRequest]:
        return await self._all("WHERE state IN ('listing', 'sending')")

    async def is_current(self, request: PushRequest) -> bool:
        found = await self.find(request.id)
        return bool(found and found.serial == request.serial)
