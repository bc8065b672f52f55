"""The outbox table."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Literal

from router.model.clock import HOUR
from router.model.notices import Notice
from router.model.records import OutboxMessage, dump_notice
from router.store.table import Table

GENERATION = "generation"  # a mark

Track = Literal["send", "edit"]


class Outbox(Table[OutboxMessage]):
    name, record = "outbox", OutboxMessage

    async def add(
        self, place: int, notice: Notice, user: int | None = None, edit_key: str | None = None
    ) -> None:
        pinged, generation = (
            user if notice.pings else None,
            int(await self._tx.marks.get(GENERATION)),
        )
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
            if letter.notice.unarchives and not letter.withheld:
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
        is_old = (
            edit_key is not None
            and await self._tx.marks.last_job_time() - edit_key.created > HOUR / 2
        )
        return (await self.next("send", place) is not None) + is_old

    async def withhold(self) -> None:
        """Send nothing that is waiting. A card shows a state that is outdated, so it is dropped."""
        await self._tx.execute("UPDATE outbox SET stale = 0 WHERE stale")
        for letter in await self._all("WHERE NOT delivered"):
            if letter.edit_key or not letter.notice.unarchives:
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
