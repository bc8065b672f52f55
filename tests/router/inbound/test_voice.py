"""A voice note reaches Claude only as text that the user has confirmed."""

import anyio
import pytest

from bot.features import features
from router.commands.agenda.query import current_agenda, read_waiting
from router.inbound.voice.notices import DROP, EDIT, RETRY, SEND, NotTranscribed, Transcript
from router.inbound.voice.worker import TranscriptionError, transcription
from router.model.messages import Action, Voice
from router.model.settings import Settings
from tests.router.harness import asking

WORDS = "把登录页改成蓝色"


@pytest.fixture
async def replies(harness):
    """What the service does for the next notes. After those, it hears `WORDS`."""
    script = []

    async def transcribe(_settings, _audio):
        reply = script.pop(0) if script else WORDS
        if isinstance(reply, Exception):
            raise reply
        return await anyio.sleep_forever() if reply is None else reply

    harness.features = [transcription(transcribe)]
    await harness.restart(voice={"url": "http://127.0.0.1:1/v1"})
    return script


async def speak(harness, place, seconds=3):
    return await place.say("", voice=Voice(harness.attachment("voice.ogg"), seconds))


async def test_a_transcript_is_sent_once_and_only_when_confirmed(harness, host, thread, replies):
    note = await speak(harness, thread)
    assert thread.last(Transcript) == Transcript("shown", note.id, WORDS) and not host.texts

    await harness.restart(crash=True, down_for=2 * 86400)
    await thread.press(Action(SEND, note.id))
    assert (await thread.press(Action(SEND, note.id))).why == "sent"
    assert host.texts == [WORDS] and not thread.last(Transcript).actions


async def test_an_edit_starts_from_the_transcript_and_replaces_it(harness, host, thread, replies):
    note = await speak(harness, thread)
    assert await harness.router.draft(Action(EDIT, note.id)) == WORDS
    assert (await thread.press(Action(EDIT, note.id), text=" ")).why == "empty"
    await thread.press(Action(EDIT, note.id), text="改成红色")
    assert host.texts == ["改成红色"] and thread.last(Transcript).text == "改成红色"


@pytest.mark.parametrize(
    ("typed", "sent"),
    [("！Voice SEND", [WORDS]), ("!voice edit 改成红色", ["改成红色"]), ("!voice 丢弃", [])],
)
async def test_each_button_has_a_typed_form(harness, host, thread, replies, typed, sent):
    await speak(harness, thread)
    await thread.say(typed)
    assert await thread.ask(typed) == ["VoiceReply.none"] and host.texts == sent


async def test_a_transcript_answers_the_open_question(harness, host, thread, replies):
    host.next_run(asking("Which colour?"))
    await thread.say("restyle it")
    await thread.press(Action(SEND, (await speak(harness, thread)).id))
    assert host.texts == ["restyle it", WORDS] and await harness.states() == ["done"]


async def test_a_slow_service_holds_up_no_message_and_a_crash_loses_no_note(
    harness, host, thread, replies
):
    replies.append(None)
    await speak(harness, thread)
    await thread.say("typed meanwhile")
    assert host.texts == ["typed meanwhile"] and not thread.all(Transcript)

    await harness.restart(crash=True)
    assert [shown.text for shown in thread.all(Transcript)] == [WORDS]


async def test_an_outage_is_tried_three_times_and_then_offers_retry(harness, thread, replies):
    replies += [TranscriptionError("away")] * 3
    note = await speak(harness, thread)
    await harness.wait(12)
    assert thread.unread() == ["NotTranscribed.away"] and not replies

    await thread.press(Action(RETRY, note.id))
    assert thread.unread() == ["Transcript.shown"]


async def test_a_note_sent_before_a_service_is_set_can_be_retried(harness, thread, replies):
    await harness.restart(voice={})
    await speak(harness, thread)
    assert thread.unread() == ["NotTranscribed.not_set"]
    await harness.restart(voice={"url": "http://127.0.0.1:1/v1"})
    assert await thread.ask("!voice retry") == ["Transcript.shown"]


async def test_an_unexpected_error_is_reported_and_not_repeated(harness, thread, replies, caplog):
    replies.append(ValueError())
    await speak(harness, thread)
    await harness.wait(600)
    assert thread.unread() == ["NotTranscribed.rejected"]
    caplog.clear()


async def test_a_transcript_waits_in_the_inbox_until_it_is_decided(harness, thread, replies):
    note = await speak(harness, thread)
    [row] = (await current_agenda(harness.router.app)).waiting
    assert (row.text, row.place, row.project) == (WORDS, thread.id, "shop")
    await thread.press(Action(DROP, note.id))
    assert not (await current_agenda(harness.router.app)).waiting


async def test_the_shells_status_lists_a_transcript_too(harness, thread, replies):
    await speak(harness, thread)
    sources = [feature.waiting for feature in features(Settings()) if feature.waiting]
    [row] = await read_waiting(harness.router.app.store, sources, str)
    assert row.text == WORDS


async def test_a_long_or_silent_note_is_refused(harness, thread, replies):
    replies.append(" \n")
    await speak(harness, thread, seconds=601)
    await speak(harness, thread)
    assert [notice.why for notice in thread.all(NotTranscribed)] == ["too_long", "silent"]


@pytest.mark.parametrize("verb", [None, SEND, DROP])
async def test_deleting_a_note_erases_its_transcript(harness, thread, replies, verb):
    note = await speak(harness, thread)
    if verb:
        await thread.press(Action(verb, note.id))
    await thread.amend(note, None)
    for table in ("voice_notes", "inbox", "outbox", "tasks", "events"):
        assert WORDS not in str(await harness.rows(f"SELECT * FROM {table}"))
    assert WORDS not in thread.last(Transcript).text
    assert (await thread.press(Action(SEND, note.id))).why == "dropped"
