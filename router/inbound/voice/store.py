"""A voice note's progress, and its table. The audio is never stored."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.model.agenda import WaitingItem
from router.store.table import Table

AT_ONCE = 2  # notes that are transcribed side by side

State = Literal["transcribing", "shown", "failed", "sent", "dropped"]


@dataclass(frozen=True)
class VoiceNote:
    id: int  # its message
    place: int
    state: State = "transcribing"
    text: str = ""  # only while it is shown

    @property
    def edit_key(self) -> str:
        return f"voice:{self.id}"


class VoiceNotes(Table[VoiceNote]):
    name, record = "voice_notes", VoiceNote

    async def due(self) -> list[int]:
        """The oldest notes to transcribe: one for a place, so that its transcripts keep order."""
        sql = (
            "SELECT min(id) FROM voice_notes WHERE state = 'transcribing' "
            "GROUP BY place ORDER BY 1 LIMIT ?"
        )
        return [note for (note,) in await self._tx.execute(sql, AT_ONCE)]

    async def latest(self, place: int, state: State) -> VoiceNote | None:
        return await self._first("WHERE place = ? AND state = ? ORDER BY id DESC", place, state)

    async def waiting_items(self) -> list[WaitingItem]:
        """The transcripts that are neither sent nor discarded."""
        sql = """
            SELECT ifnull(threads.lane, chat), json_extract(message, '$.sent_at'), text, note.place
            FROM voice_notes AS note
            JOIN inbox ON inbox.place = note.place AND message_id = note.id AND kind = 'new'
            LEFT JOIN threads ON threads.id = note.place
            LEFT JOIN bindings ON bindings.id = inbox.channel
            WHERE note.state = 'shown'
        """
        return [WaitingItem("transcript", *row) for row in await self._tx.execute(sql)]

    async def forget_transcript(self, note: VoiceNote) -> None:
        """Drop the first version of the note's message from the outbox, once it is revised."""
        sql = "UPDATE outbox SET notice = revised WHERE card = ? AND revised IS NOT NULL"
        await self._tx.execute(sql, note.edit_key)
