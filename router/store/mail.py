"""The inbox and the outbox."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Literal

from router.model.clock import HOUR
from router.model.messages import Incoming
from router.model.notices import Notice
from router.model.records import InboxMessage, OutboxMessage, dump_notice
from router.store.table import Table

GENERATION = "generation"  # a mark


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
        return await self._first(
            "WHERE place = ? AND message_id = ? AND kind = 'new'", place, message
        )

    async def due(self) -> list[int]:
        """Each place's first entry. A thread's waits for its channel's, which may bind it."""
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

    async def pending_behind(self, entry: InboxMessage) -> list[InboxMessage]:
        """The new messages that wait for this one: in its place, and in a channel's threads."""
        clause = "WHERE state = 'pending' AND kind = 'new' AND id >= ?1 AND ?2 IN (place, channel)"
        return await self._all(f"{clause} ORDER BY id", entry.id, entry.place)

    async def offered(self, place: int) -> list[InboxMessage]:
        return await self._all("WHERE state = 'offered' AND place = ? ORDER BY id", place)

    async def is_deleted(self, entry: InboxMessage) -> bool:
        """Whether its message's deletion is still to be handled."""
        clause = "WHERE state = 'pending' AND place = ? AND message_id = ? AND kind = 'delete'"
        return await self._first(clause, entry.place, entry.message_id) is not None

    async def offer_pending(self) -> None:
        pending = "state = 'pending' AND kind = 'new'"
        await self._tx.execute(f"UPDATE inbox SET state = 'offered' WHERE {pending}")

    async def offered_places(self) -> list[int]:
        sql = "SELECT DISTINCT place FROM inbox WHERE state = 'offered'"
        return [place for (place,) in await self._tx.execute(sql)]

    async def first_id(self) -> int | None:
        """Of the first message that was ever received."""
        rows = await self._tx.execute("SELECT message_id FROM inbox ORDER BY id LIMIT 1")
        return int(rows[0][0]) if rows else None

    async def follows_offer(self, entry: InboxMessage) -> bool:
        """Whether the entry just before this one in its place is on offer."""
        clause = "WHERE place = ? AND message_id < ? AND kind = 'new' ORDER BY message_id DESC"
        previous = await self._first(clause, entry.place, entry.message_id)
        return previous is not None and previous.state == "offered"

    async def not_yet_run(self) -> list[InboxMessage]:
        """The messages that an edit or a deletion could still change."""
        return await self._all(
            "WHERE kind = 'new' AND (place, message_id) IN ("
            "SELECT place, message FROM tasks "
            "WHERE state IN ('queued', 'parked', 'held') AND NOT sent "
            "UNION SELECT place, message_id FROM inbox WHERE state IN ('pending', 'offered'))"
        )


Track = Literal["send", "edit"]


class Outbox(Table[OutboxMessage]):
    name, record = "outbox", OutboxMessage

    async def add(
        self, place: int, notice: Notice, user: int | None = None, edit_key: str | None = None
    ) -> None:
        pinged, generation = user if notice.pings else None, int(await self._tx.mark(GENERATION))
        await self.put(
            OutboxMessage(place, notice, self._tx.now, pinged, edit_key, generation=generation)
        )

    async def revise(self, edit_key: str, notice: Notice) -> None:
        """However many revisions come before the next edit, only the last is shown."""
        differs = "ifnull(revised, notice) != ?1"
        sql = f"UPDATE outbox SET revised = ?1, stale = 1 WHERE card = ?2 AND {differs}"
        await self._tx.execute(sql, dump_notice(notice), edit_key)

    async def by_edit_key(self, edit_key: str) -> OutboxMessage | None:
        return await self._first("WHERE card = ? ORDER BY id", edit_key)

    async def due(self) -> list[tuple[Track, int]]:
        sql = (
            "SELECT 'send', place FROM outbox WHERE NOT delivered AND NOT withheld "
            "UNION SELECT 'edit', place FROM outbox WHERE delivered AND stale"
        )
        return [(track, place) for track, place in await self._tx.execute(sql)]

    async def next(self, track: Track, place: int) -> OutboxMessage | None:
        waiting = "NOT delivered AND NOT withheld" if track == "send" else "delivered AND stale"
        return await self._first(f"WHERE place = ? AND {waiting} ORDER BY id", place)

    async def close(self, letter: OutboxMessage) -> None:
        """Only a card is of any use once it is delivered."""
        if letter.edit_key and letter.message_id:
            await self.update(letter, delivered=True)
        else:
            await self.delete(letter.id)

    async def redirect(self, place: int, to: int) -> None:
        """Move what is undelivered to the back of another place's queue."""
        for letter in await self._all("WHERE place = ? AND NOT delivered ORDER BY id", place):
            await self.delete(letter.id)
            if letter.notice.wakes and not letter.withheld:
                await self.add(to, letter.revised or letter.notice, letter.user, letter.edit_key)

    async def count(self) -> int:
        sql = "SELECT count(*) FROM outbox WHERE NOT delivered AND NOT withheld"
        return int((await self._tx.execute(sql))[0][0])

    async def message_ids(self, place: int) -> set[int]:
        sql = "SELECT message_id FROM outbox WHERE place = ? AND message_id IS NOT NULL"
        return {message for (message,) in await self._tx.execute(sql, place)}

    async def in_flight(self, place: int) -> int:
        """How many messages may have landed there unrecorded: at most one for each track.

        An edit becomes a new message only where the card is too old to be edited again.
        """
        edit_key = await self.next("edit", place)
        is_old = edit_key is not None and await self._tx.last_job() - edit_key.created > HOUR / 2
        return (await self.next("send", place) is not None) + is_old

    async def withhold(self) -> None:
        """Send nothing that is waiting. A card shows a state that is outdated, so it is dropped."""
        await self._tx.execute("UPDATE outbox SET stale = 0 WHERE stale")
        for letter in await self._all("WHERE NOT delivered"):
            if letter.edit_key or not letter.notice.wakes:
                await self.delete(letter.id)
            else:
                await self.update(letter, withheld=True)

    async def withheld(self) -> Counter[int]:
        """By place."""
        sql = "SELECT place FROM outbox WHERE NOT delivered AND withheld"
        return Counter(place for (place,) in await self._tx.execute(sql))

    async def release(self, place: int) -> bool:
        """Returns whether there was anything to send."""
        letters = await self._all(
            "WHERE place = ? AND NOT delivered AND withheld ORDER BY id", place
        )
        for letter in letters:  # each goes to the back, so as not to overtake one in flight
            await self.delete(letter.id)
            await self.put(replace(letter, id=0, withheld=False, parts_sent=0))
        return bool(letters)
