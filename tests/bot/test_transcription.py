"""The call to a transcription service, against one on loopback."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.config import DiscordSettings
from bot.transcription import transcribe
from relay.addresses import is_direct
from router.api import TranscriptionError, VoiceSettings

KEY = "voice-key-1234"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("VOICE_KEY", KEY)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "direct.example")


def serving(handler):
    app = web.Application()
    app.router.add_post("/v1/audio/transcriptions", handler)
    return TestServer(app)


async def test_a_hosted_service_gets_the_audio_and_the_key_through_the_proxy():
    async def proxy(request):
        form = await request.post()
        with form["file"].file as audio:
            seen = (request.host, request.headers["Authorization"], form["model"], audio.read())
        assert seen == ("speech.invalid", f"Bearer {KEY}", "whisper-1", b"OggS")
        return web.json_response({"text": "你好"})

    async with serving(proxy) as server:
        discord = DiscordSettings(proxy=f"http://127.0.0.1:{server.port}")
        voice = VoiceSettings(url="http://speech.invalid/v1/", api_key_env="VOICE_KEY")
        assert await transcribe(discord, voice, b"OggS") == "你好"


@pytest.mark.parametrize(
    ("status", "why"),
    [(200, "bad_reply"), (307, "rejected"), (400, "rejected"), (401, "refused"), (503, "away")],
)
async def test_a_failure_is_classified_and_never_repeats_the_key(status, why):
    async def fail(request):
        return web.Response(status=status, text=f"bad {KEY}", headers={"Location": "/other"})

    async with serving(fail) as server:
        voice = VoiceSettings(url=str(server.make_url("/v1")), api_key_env="VOICE_KEY")
        with pytest.raises(TranscriptionError) as failure:
            await transcribe(DiscordSettings(), voice, b"OggS")
    assert failure.value.why == why and KEY not in failure.value.detail
    assert "404" not in failure.value.detail  # which following the redirect would give


def test_only_a_hosted_service_goes_through_the_proxy():
    local = ("localhost:8000", "[::1]", "192.168.1.9", "nas.local", "direct.example")
    assert all(is_direct(f"http://{host}/v1") for host in local)
    assert not is_direct("https://speech.example/v1")
