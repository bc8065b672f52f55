"""Checks the settings for voice notes. No audio is sent, since a hosted service bills for it."""

from __future__ import annotations

from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from bot import transcription
from bot.cli.doctor.findings import DoctorContext, Finding
from router.api import TranscriptionError


async def voice(ctx: DoctorContext) -> AsyncIterator[Finding]:
    settings = ctx.config.voice
    if not settings.url:
        yield ctx.finding("voice", "skip", "voice_off")
        return
    try:
        transcription.key_of(settings)
    except TranscriptionError as error:
        yield ctx.finding("voice", "fail", "voice_no_key", variable=error.detail)
    else:
        yield ctx.finding("voice", "ok", "voice_set", host=urlsplit(settings.url).hostname)
