"""Transcribes the queued voice notes. One that a restart cut off is transcribed again."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from functools import partial

from relay import masking
from router.inbound.voice.notices import MAX_MB, MAX_MINUTES, Failure, NotTranscribed, Transcript
from router.inbound.voice.store import VoiceNotes
from router.model.messages import Voice
from router.model.settings import VoiceSettings
from router.model.surface import ForbiddenError, GoneError, SurfaceError
from router.runtime.context import AppContext
from router.runtime.feature import Feature
from router.store.signals import KeyedWorkerPool

log = logging.getLogger(__name__)

PAUSES = (2, 10)  # seconds before the second and the third try
MAX_TEXT = 20_000  # characters

# Turns Ogg/Opus audio into text. Raises `TranscriptionError`.
Transcriber = Callable[[VoiceSettings, bytes], Awaitable[str]]


class TranscriptionError(Exception):
    def __init__(self, why: Failure, detail: str = "") -> None:
        super().__init__(why)
        self.why, self.detail = why, detail


def transcription(transcribe: Transcriber) -> Feature:
    return Feature(workers=[partial(_serve, transcribe)])


async def _serve(transcribe: Transcriber, app: AppContext) -> None:
    async def due() -> list[int]:
        async with app.store.transaction() as tx:
            return await VoiceNotes(tx).due()

    await KeyedWorkerPool(app.store.changed, due, partial(_work, transcribe, app)).serve()


async def _work(transcribe: Transcriber, app: AppContext, note_id: int) -> None:
    async with app.store.transaction() as tx:
        note = await VoiceNotes(tx).get(note_id)
        received = await tx.inbox.original(note.place, note.id)
        if note.state != "transcribing":
            return
        if not (received and (message := received.message) and message.voice):
            await VoiceNotes(tx).update(note, state="dropped")
            return
    outcome: Transcript | NotTranscribed
    try:
        text = await _with_retries(transcribe, app, note_id, message.voice)
        outcome = Transcript("shown", note_id, text)
    except TranscriptionError as error:
        log.warning("voice note %s was not transcribed: %s", note_id, error.why)
        outcome = NotTranscribed(error.why, note_id, masking.head(app.mask(error.detail), 300))
    async with app.store.transaction() as tx:
        if not await _is_wanted(VoiceNotes(tx), note_id):
            return
        if isinstance(outcome, Transcript):
            await VoiceNotes(tx).update(note, state="shown", text=outcome.text)
            await tx.outbox.add(note.place, outcome, edit_key=note.edit_key)
        else:
            await VoiceNotes(tx).update(note, state="failed")
            await tx.outbox.add(note.place, outcome, message.user)


async def _is_wanted(notes: VoiceNotes, note_id: int) -> bool:
    """False once the user has deleted the note."""
    return (await notes.get(note_id)).state == "transcribing"


async def _with_retries(
    transcribe: Transcriber, app: AppContext, note_id: int, voice: Voice
) -> str:
    async def is_deleted() -> bool:
        async with app.store.transaction() as tx:
            return not await _is_wanted(VoiceNotes(tx), note_id)

    for pause in PAUSES:
        try:
            return await _text_of(transcribe, app, voice)
        except TranscriptionError as error:
            if error.why != "away":
                raise
        await app.store.changed.until(is_deleted, app.clock.now() + pause)
        if await is_deleted():
            raise TranscriptionError("gone")
    return await _text_of(transcribe, app, voice)


async def _text_of(transcribe: Transcriber, app: AppContext, voice: Voice) -> str:
    if not (settings := app.settings.voice).url:
        raise TranscriptionError("not_set")
    if voice.seconds > MAX_MINUTES * 60 or voice.audio.size > MAX_MB * 2**20:
        raise TranscriptionError("too_long")
    try:
        audio = await app.surface.download(voice.audio)
    except (GoneError, ForbiddenError):
        raise TranscriptionError("gone") from None
    except SurfaceError as error:
        raise TranscriptionError("away", str(error)) from None
    try:
        text = (await transcribe(settings, audio)).strip()
    except TranscriptionError:
        raise
    except Exception as error:  # or the restarted worker would upload the note again and again
        log.exception("a transcription failed")
        raise TranscriptionError("rejected", type(error).__name__) from None
    if not 0 < len(text) <= MAX_TEXT:
        raise TranscriptionError("bad_reply" if text else "silent")
    return text
