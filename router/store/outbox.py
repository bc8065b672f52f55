"""The outbox table: notices waiting to be sent, and sent ones that can still be edited."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Literal

from router.model.clock import HOUR
from router.model.notices import Notice, RemoveMessage
from router.model.records import OutboxMessage, dump_notice
from router.store.table import Table

GENERATION = "generation"  # the mark that changes with each restore

Track = Literal["send", "edit"]


class Outbox(Table[OutboxMessage]):
    name, record = "outbox", OutboxMessage

    async def add(
        self, place: int, notice: Notice, user: int | None = None, edit_key: str | None = None
    ) -> None:
        """Queue a notice, pinging `user` if it pings. An `edit_key` lets `revise` find it."""
        pinged = user if notice.pings else None
        generation = int(await self._tx.marks.get(GENERATION))
        await self.put(
            OutboxMessage(place, notice, self._tx.now, pinged, edit_key, generation=generation)
        )

    async def revise(self, edit_key: str, notice: Notice) -> None:
        """Queue an edit of a message. Of several waiting revisions, only the last is shown."""
        differs = "ifnull(revised, notice) != ?1"
        sql = f"UPDATE outbox SET revised = ?1, stale = 1 WHERE card = ?2 AND {differs}"
        await self._tx.execute(sql, dump_notice(notice), edit_key)

    async def supersede(self, edit_key: str, place: int, notice: Notice, user: int | None) -> None:
        """Post `notice` in place of an editable message, since an edit would ping nobody.

        The old message is deleted once the new one is posted, and the new one has its key.
        """
        old = await self.by_edit_key(edit_key)
        if old:
            await self.update(old, edit_key=_superseded_key(old), stale=False)
        await self.add(place, notice, user, edit_key)
        if old and (old.delivered or await self._is_next(old)):
            await self.add(old.place, RemoveMessage(old.id))
        elif old:
            await self.delete(old.id)

    async def _is_next(self, outgoing: OutboxMessage) -> bool:
        """Whether it is first in its place's queue, and so may be on its way already."""
        first = await self.next("send", outgoing.place)
        return first is not None and first.id == outgoing.id

    async def by_edit_key(self, edit_key: str) -> OutboxMessage | None:
        return await self._first("WHERE card = ? ORDER BY id", edit_key)

    async def revise_each(self, edit_key: str, **changes: object) -> None:
        """Change these fields in every message with this key, and leave the rest of each as is."""
        for outgoing in await self._all("WHERE card = ?", edit_key):
            showing = outgoing.revised or outgoing.notice
            if (revised := type(showing)(**vars(showing) | changes)) != showing:
                await self.update(outgoing, revised=revised, stale=True)

    async def due(self) -> list[tuple[Track, int]]:
        sql = (
            "SELECT 'send', place FROM outbox WHERE NOT delivered AND NOT withheld "
            "UNION SELECT 'edit', place FROM outbox WHERE delivered AND stale"
        )
        return [(track, place) for track, place in await self._tx.execute(sql)]

    async def next(self, track: Track, place: int) -> OutboxMessage | None:
        waiting = "NOT delivered AND NOT withheld" if track == "send" else "delivered AND stale"
        return await self._first(f"WHERE place = ? AND {waiting} ORDER BY id", place)

    async def close(self, outgoing: OutboxMessage) -> None:
        """Finish with a delivered message. Its row is kept only if it can be edited."""
        if outgoing.edit_key and outgoing.message_id:
            await self.update(outgoing, delivered=True)
        else:
            await self.delete(outgoing.id)

    async def redirect(self, place: int, to: int) -> None:
        """Move what is undelivered to the back of another place's queue."""
        for outgoing in await self._all("WHERE place = ? AND NOT delivered ORDER BY id", place):
            await self.delete(outgoing.id)
            is_wanted = not outgoing.withheld and outgoing.edit_key != _superseded_key(outgoing)
            if outgoing.notice.unarchives and is_wanted:
                await self.add(
                    to, outgoing.revised or outgoing.notice, outgoing.user, outgoing.edit_key
                )

    async def count(self) -> int:
        sql = "SELECT count(*) FROM outbox WHERE NOT delivered AND NOT withheld"
        return int((await self._tx.execute(sql))[0][0])

    async def message_ids(self, place: int) -> set[int]:
        sql = "SELECT message_id FROM outbox WHERE place = ? AND message_id IS NOT NULL"
        return {message for (message,) in await self._tx.execute(sql, place)}

    async def in_flight(self, place: int) -> int:
        """How many messages may have been posted there unrecorded: at most one for each track.

        An edit becomes a new message only where the original is too old to be edited again.
        """
        edit = await self.next("edit", place)
        is_old = (
            edit is not None and await self._tx.marks.last_periodic_run() - edit.created > HOUR / 2
        )
        return (await self.next("send", place) is not None) + is_old

    async def withhold(self) -> None:
        """After a restore, hold back unsent messages. Editable ones are outdated: drop them."""
        await self._tx.execute("UPDATE outbox SET stale = 0 WHERE stale")
        for outgoing in await self._all("WHERE NOT delivered"):
            if outgoing.edit_key or not outgoing.notice.unarchives:
                await self.delete(outgoing.id)
            else:
                await self.update(outgoing, withheld=True)

    async def withheld(self) -> Counter[int]:
        """How many messages are held back in each place."""
        sql = "SELECT place FROM outbox WHERE NOT delivered AND withheld"
        return Counter(place for (place,) in await self._tx.execute(sql))

    async def release(self, place: int) -> bool:
        """Queue the place's held-back messages again. Returns whether there were any."""
        withheld = await self._all(
            "WHERE place = ? AND NOT delivered AND withheld ORDER BY id", place
        )
        for outgoing in withheld:  # each goes to the back, so as not to overtake one in flight
            await self.delete(outgoing.id)
            await self.put(replace(outgoing, id=0, withheld=False, parts_sent=0))
        return bool(withheld)


def _superseded_key(outgoing: OutboxMessage) -> str:
    return f"superseded:{outgoing.id}"
