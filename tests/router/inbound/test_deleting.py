"""A message that the user deletes is gone from all that the router keeps or hands on."""

import json
import sqlite3

import pytest

from relay import runs
from router.features.delivery.pulls.store import Pull, Pulls
from router.model.messages import Quote
from router.model.notices import Answer, Backlog, QuestionAsked
from router.store import schema
from tests.relay.test_secrets import noise
from tests.router.features.memory.memory_harness import MemoryHarness
from tests.router.harness import COMMAND, DAY, asking

WORDS = "call zanzibar about the 发票"


@pytest.fixture
async def memory(harness, tmp_path):
    memory = MemoryHarness(harness, tmp_path)
    await harness.restart()
    return memory


def is_stored(harness, word="zanzibar"):
    """Anywhere in the database's files, free space included, or in a new backup."""
    schema.copy(harness.database, harness.database.with_name("router.db.backup"))
    return any(word.encode() in f.read_bytes() for f in harness.database.parent.glob("router.db*"))


async def test_a_request_its_edits_and_its_echo_are_gone_and_the_rest_stays(
    memory, harness, thread
):
    await thread.say("keep the mombasa one")
    message = await thread.say(WORDS)
    await thread.amend(message, "zanzibar, edited")
    assert await memory.found("发票") and is_stored(harness)
    await thread.amend(message, None)
    assert await memory.found("发票") == []
    assert len(await memory.found("mombasa")) == 2
    assert not is_stored(harness)


async def test_many_deleted_at_once_all_go_and_the_index_is_not_rebuilt(memory, harness, thread):
    await thread.say("keep the mombasa one")
    messages = [await thread.say(f"{WORDS} {n}") for n in range(5)]
    assert await memory.found("发票")
    for message in messages:
        await harness.router.amend(thread.id, message.id, None)
    await harness.until_idle()
    assert len(await harness.rows("SELECT rowid FROM records('mombasa')")) == 2
    assert await memory.found("发票") == [] and not is_stored(harness)


async def test_a_stored_hand_off_and_a_later_one_lose_it(harness, host, thread):
    message = await thread.say(WORDS)
    await thread.say("new session")
    await thread.say("second")
    assert WORDS in host.runs[-1].spec.system
    await thread.amend(message, None)
    for text in ("third", "new session", "fourth"):
        await thread.say(text)
        assert "zanzibar" not in host.runs[-1].spec.system or text == "new session"
    assert "second" in host.runs[-1].spec.system


async def test_a_running_task_goes_on_even_through_a_crash(memory, harness, host, thread):
    host.keep_runs_open()
    message = await thread.say(WORDS)
    await thread.amend(message, None)
    assert await harness.states() == ["running"]
    assert await memory.found("发票") == []
    await harness.restart(crash=True)
    assert WORDS in host.runs[-1].spec.prompt.context[0]
    await harness.continue_run(runs.Answered(f"Done: {WORDS}"))
    assert await harness.states() == ["done"]
    assert await memory.found("Done") == ["Done: [deleted]"]
    assert not is_stored(harness)


async def test_a_waiting_request_is_withdrawn_and_erased(harness, host, thread):
    host.keep_runs_open()
    await thread.say("first")
    await thread.amend(await thread.say(WORDS), None)
    assert await harness.states() == ["running", "stopped"]
    assert not is_stored(harness)


@pytest.mark.parametrize("is_from_last_release", [False, True])
async def test_an_answer_goes_and_its_request_stays(
    memory, harness, host, thread, is_from_last_release
):
    host.next_run(asking("Who?", "When?"))
    await thread.say("plan mombasa")
    await thread.choose(thread.last(QuestionAsked), 0)
    message = await thread.say(WORDS)
    if is_from_last_release:
        await harness.rows("DELETE FROM typed_answers")
    await thread.amend(message, None)
    assert [asked.answer for asked in thread.all(QuestionAsked)] == ["[deleted]", "A"]
    assert await memory.found("mombasa") == ["plan mombasa"]
    assert not is_stored(harness)


async def test_the_words_of_a_refusal_go(harness, host, thread):
    host.next_run(runs.ApprovalWanted("1", COMMAND))
    await thread.say("clean up")
    message = await thread.say(WORDS)
    await harness.continue_run(runs.Answered("ok"))
    await thread.amend(message, None)
    assert not is_stored(harness)


async def test_a_request_that_was_carried_into_a_thread_goes_with_its_title(harness, host):
    message = await harness.channel.say(WORDS)
    await harness.channel.press(*harness.channel.last(Answer).actions)
    assert host.texts == [WORDS, WORDS]
    await harness.channel.amend(message, None)
    assert await harness.rows("SELECT title FROM lanes WHERE name != ''") == [("",)]
    assert not is_stored(harness, "call zanzibar")  # the iteration's name stays


async def test_a_reply_and_a_recap_lose_their_quotation_of_it(harness, host):
    message = await harness.channel.say(WORDS)
    await harness.channel.say("do that", quotes=(Quote("reply", "user", WORDS),))
    await harness.channel.press(*harness.channel.last(Answer).actions)
    assert sum(WORDS in block for block in host.runs[-1].spec.prompt.context) == 2
    await harness.channel.amend(message, None)
    assert not is_stored(harness)


async def test_the_same_words_in_another_message_stay(memory, thread):
    message = await thread.say("run the tests")
    await thread.say("run the tests")
    await thread.amend(message, None)
    assert await memory.found("tests") == ["re: run the tests", "run the tests"]


async def test_saved_reflections_and_mental_models_lose_it(memory, harness):
    message = await harness.channel.say(WORDS)
    await harness.channel.say("!mental add 发票")
    await harness.channel.amend(await harness.channel.say("!reflect mombasa?"), None)
    files = list((memory.state / "reflections").iterdir())
    assert [WORDS in file.read_text() for file in files] == [True, True]
    await harness.channel.amend(message, None)
    assert not any("zanzibar" in file.read_text() for file in files)
    assert await harness.rows("SELECT text FROM mental_models") == [("",)]
    assert not is_stored(harness, "mombasa")


async def test_a_review_loses_its_quotation_of_it(harness, thread):
    message = await thread.say(said := 'the "zanzibar" rule')
    [(lane,)] = await harness.rows("SELECT lane FROM tasks")
    prose = {"summary": said, "documents": "", "questions": ""}
    verdict = prose | {"faults": [{"where": "a.py", "problem": f"breaks {said}"}]}
    row = (f"{lane}:abc", verdict, json.dumps(verdict))
    await harness.rows("INSERT INTO reviews VALUES (?, 'Codex', 0, ?, ?)", *row)
    await thread.amend(message, None)
    [(kept,)] = await harness.rows("SELECT verdict FROM reviews")
    assert kept["faults"] == [{"where": "a.py", "problem": "breaks [deleted]"}]
    assert not is_stored(harness)


async def test_a_pull_requests_summary_loses_its_quotation_of_it(harness, thread):
    message = await thread.say(said := 'the "zanzibar" rule')
    [(lane,)] = await harness.rows("SELECT lane FROM tasks")
    async with harness.store.transaction() as tx:
        await Pulls(tx).put(Pull(lane, 1, "work", "main", summaries=(f"Add {said}", "Tidy up")))
    await thread.amend(message, None)
    assert await harness.rows("SELECT summaries FROM pulls") == [(["Add [deleted]", "Tidy up"],)]
    assert not is_stored(harness)


async def test_an_event_can_lose_its_text_but_not_be_rewritten(harness, thread):
    await thread.say(WORDS)
    for change in ("text = 'other'", "text = '[deleted]', kind = 'other'"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            await harness.rows(f"UPDATE events SET {change}")


async def test_an_old_message_is_masked_before_its_offer_cuts_it_short(harness, thread):
    message = thread.message(f"{'x' * 180} ghp_{noise(36)}")
    await harness.skip(2 * DAY)
    await harness.receive(message)
    assert thread.last(Backlog).detail == f"{'x' * 180} [secret]"
