"""Sends audio to an OpenAI-style `/audio/transcriptions` endpoint."""

from __future__ import annotations

import os
import re
from http import HTTPStatus
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from bot.config import DiscordSettings
from relay.masking import Mask
from router.api import TranscriptionError, VoiceSettings

PATH = "/audio/transcriptions"
MAX_REPLY = 1024 * 1024  # bytes


class _Reply(BaseModel):
    text: str


async def transcribe(discord: DiscordSettings, voice: VoiceSettings, audio: bytes) -> str:
    """The audio's text. A hosted endpoint is reached through the same proxy as Discord."""
    key = key_of(voice)
    status, body = await _post(voice, key, discord.proxy_for(voice.url), audio)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise TranscriptionError("refused", f"HTTP {status}")  # the body may quote part of the key
    if status != HTTPStatus.OK:
        is_passing = status >= 500 or status in (408, 429)
        detail = f"HTTP {status} {Mask([key])(body).decode(errors='replace')}"
        raise TranscriptionError("away" if is_passing else "rejected", detail)
    try:
        return _Reply.model_validate_json(body.decode("utf-8-sig", "replace")).text
    except ValidationError:
        raise TranscriptionError("bad_reply") from None


def key_of(voice: VoiceSettings) -> str:
    """The service's key, or "" if it wants none. Raises if the variable holds no usable one."""
    key = os.environ.get(voice.api_key_env, "").strip()
    if voice.api_key_env and not re.fullmatch(r"[!-~]+", key):
        raise TranscriptionError("no_key", voice.api_key_env)
    return key


async def _post(
    voice: VoiceSettings, key: str, proxy: str | None, audio: bytes
) -> tuple[int, bytes]:
    import aiohttp  # the terminal chat never needs it

    form = aiohttp.FormData({"model": voice.model})
    if voice.language:
        form.add_field("language", voice.language)
    form.add_field("file", audio, filename="voice.ogg", content_type="audio/ogg")
    url = urlsplit(voice.url)
    try:
        async with aiohttp.request(
            "POST",
            url._replace(path=url.path.rstrip("/").removesuffix(PATH) + PATH).geturl(),
            data=form,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            proxy=proxy,
            allow_redirects=False,  # the audio goes only where the user said
            timeout=aiohttp.ClientTimeout(voice.timeout),
        ) as response:
            body = b""
            async for chunk in response.content.iter_any():
                if len(body := body + chunk) > MAX_REPLY:
                    raise TranscriptionError("bad_reply")
            return response.status, body
    except (aiohttp.ClientError, OSError) as error:
        # Only its kind: the text may hold the proxy's password.
        raise TranscriptionError("away", type(error).__name__) from None
