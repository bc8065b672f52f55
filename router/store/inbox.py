"""The inbox table: every message received, and whether it has been handled."""

from __future__ import annotations

from typing import Literal

from router.model.messages import Incoming
from router.model.records import InboxMessage
from router.store.table import Table


class Inbox(Table[InboxMessage]):
    name, record = "inbox", InboxMessage

    async def add(
        self,
        message: Incoming,
        *,
        acknowledged: bool = False,
        state: Literal["pending", "offered"] = "pending",
    ) -> bool:
        """Returns whether it is new. A message that is already here is not added again."""
        if is_new := not await self.original(message.place, message.id):
            ids = (message.place, message.channel, message.id)
            await self.put(InboxMessage(*ids, message, state=state, acknowledged=acknowledged))
        return is_new

    async def original(self, place: int, message: int) -> InboxMessage | None:
        """The row of the message as it first arrived, before any edit."""
        return await self._first(
            "WHERE place = ? AND message_id = ? AND kind = 'new'", place, message
        )

    async def due(self) -> list[int]:
        """Each place's first pending row. A thread waits for its channel's older one."""
        # The channel's message may be the one that binds it to a project.
        sql = """
            WITH firsts AS (
                SELECT min(id) AS id, place, channel FROM inbox
                WHERE state = 'pending' GROUP BY place
            )
            SELECT id FROM firsts AS this WHERE NOT EXISTS (
                SELECT 1 FROM firsts WHERE place = this.channel AND id < this.id
            ) ORDER BY id
        """
        return [row["id"] for row in await self._tx.execute(sql)]

    async def pending_behind(self, received: InboxMessage) -> list[InboxMessage]:
        """The new messages that wait for this one: in its place, and in a channel's threads."""
        clause = "WHERE state = 'pending' AND kind = 'new' AND id >= ?1 AND ?2 IN (place, channel)"
        return await self._all(f"{clause} ORDER BY id", received.id, received.place)

    async def is_pending(self, place: int, text: str) -> bool:
        """Whether a message with this text is still to be handled there."""
        clause = "WHERE state = 'pending' AND place = ? AND json_extract(message, '$.text') = ?"
        return await self._first(clause, place, text) is not None

    async def offered(self, place: int) -> list[InboxMessage]:
        """The messages that wait for the user to choose whether to run or drop them."""
        return await self._all("WHERE state = 'offered' AND place = ? ORDER BY id", place)

    async def is_deleted(self, received: InboxMessage) -> bool:
        """Whether its message's deletion is still to be handled."""
        clause = "WHERE state = 'pending' AND place = ? AND message_id = ? AND kind = 'delete'"
        return await self._first(clause, received.place, received.message_id) is not None

    async def offer_pending(self) -> None:
        pending = "state = 'pending' AND kind = 'new'"
        await self._tx.execute(f"UPDATE inbox SET state = 'offered' WHERE {pending}")

    async def offered_places(self) -> list[int]:
        sql = "SELECT DISTINCT place FROM inbox WHERE state = 'offered'"
        return [place for (place,) in await self._tx.execute(sql)]

    async def first_id(self) -> int | None:
        """The id of the first message that was ever received."""
        rows = await self._tx.execute("SELECT message_id FROM inbox ORDER BY id LIMIT 1")
        return int(rows[0][0]) if rows else None

    async def follows_offer(self, received: InboxMessage) -> bool:
        """Whether the previous message in this place awaits the user's run or drop."""
        clause = "WHERE place = ? AND message_id < ? AND kind = 'new' ORDER BY message_id DESC"
        previous = await self._first(clause, received.place, received.message_id)
        return previous is not None and previous.state == "offered"

    async def not_yet_run(self) -> list[InboxMessage]:
        """The messages that an edit or a deletion could still change."""
        return await self._all(
            "WHERE kind = 'new' AND (place, message_id) IN ("
            "SELECT place, message FROM tasks "
            "WHERE state IN ('queued', 'parked', 'held') AND NOT sent "
            "UNION SELECT place, message_id FROM inbox WHERE state IN ('pending', 'offered'))"
        )
