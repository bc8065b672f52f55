"""The real bot and the real `claude`, when a provider answers 400 and does not say why."""

import json

import pytest

from tests.agent import bash
from tests.rig import HttpError

RISKY = HttpError.of(
    400, "invalid_request_error", "The request was rejected because it was considered high risk"
)
INVALID = HttpError.of(400, "invalid_request_error", "Invalid request Error")
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000"
    "000c49444154789c6360181e000000c80001ad4076220000000049454e44ae426082"
)


def reject(desk, holds, error=RISKY):
    """From now on the provider rejects every request for which `holds` is true."""
    desk.world.model.respond = lambda request: error if holds(request) else desk.agent(request)


def containing(word):
    return lambda request: word in json.dumps(request.body)


def conversation(desk):
    """What the user has said, as the latest accepted run has it."""
    return [text.strip() for text in desk.agent.turns[-1].history if not text.startswith("<")]


@pytest.fixture
async def thread(desk):
    await desk.start(language="en", backoff={"first": "1s"})
    thread = desk.thread()
    await desk.say(thread, "use Redis")
    return thread


async def test_a_400_that_passes_is_tried_again_in_the_same_session_without_a_word(desk, thread):
    left = iter(range(4))
    reject(desk, lambda _: next(left, None) is not None, INVALID)
    before = len(desk.shown(thread))
    await desk.say(thread, "two")
    assert conversation(desk)[:2] == ["use Redis", "two"] and desk.shown(thread)[before + 1 :] == []


async def test_a_mistyped_model_is_named_and_the_session_is_kept(desk, thread):
    reject(desk, lambda request: request.body["model"] == "kimmi", INVALID)
    await desk.say(thread, "!model kimmi", "kimmi")
    held = await desk.say(thread, "two", "!model default")
    assert "Invalid request Error" in held.content
    await desk.say(desk.thread("other"), "others go on")
    await desk.say(thread, "!model default", "echo: two")
    assert conversation(desk)[:2] == ["use Redis", "two"]


async def test_a_400_for_every_request_is_an_outage_that_ends_by_itself(desk, thread):
    reject(desk, lambda _: True, INVALID)
    await desk.say(thread, "two", "is refusing requests for now")
    reject(desk, lambda _: False)
    await desk.sees(thread, "echo: two")
    assert conversation(desk)[:2] == ["use Redis", "two"]


async def test_a_request_with_a_forbidden_word_fails_alone_and_is_never_sent_again(desk, thread):
    reject(desk, containing("tabooword"))
    failed = await desk.say(thread, "write about tabooword", "rejects this request")
    assert "high risk" in failed.content
    await desk.bot.restart()
    sent = len(desk.world.model.requests)
    for text in ("three", "four"):
        await desk.say(thread, text)
    assert conversation(desk) == ["use Redis", "three", "four"]

    await desk.say(thread, "new session", "🆕")
    await desk.say(thread, "five")
    assert "use Redis" in desk.agent.turns[-1].system
    assert not any(map(containing("tabooword"), desk.world.model.requests[sent:]))


async def test_a_rejected_first_request_leaves_a_thread_that_works(desk):
    await desk.start(language="en", backoff={"first": "1s"})
    reject(desk, containing("tabooword"))
    thread = desk.thread()
    await desk.say(thread, "write about tabooword", "rejects this request")
    await desk.say(thread, "two")


async def test_only_the_attachment_is_left_out_if_that_cures_it(desk, thread):
    reject(desk, containing('"type": "image"'), INVALID)
    await desk.say(thread, "look", attachments={"shot.png": PNG})
    assert conversation(desk)[:2] == ["use Redis", "look"]
    assert sum("rejects what came with your request" in text for text in desk.shown(thread)) == 1
    await desk.say(thread, "three")


async def test_only_a_tools_result_is_left_out_if_that_cures_it(desk, thread):
    (desk.worktrees()[0] / "notes.txt").write_text("tabooword")
    desk.agent.on("read", bash("echo once >> log"), bash("cat notes.txt"), "never")
    reject(desk, containing("tabooword"))
    await desk.say(thread, "read the notes", "echo: The provider rejected the result")
    assert "result of Claude's last tool call" in desk.transcript()
    await desk.say(thread, "three")
    assert conversation(desk)[:2] == ["use Redis", "read the notes"]
    assert (desk.worktrees()[0] / "log").read_text() == "once\n"


@pytest.mark.parametrize(
    ("cause", "told", "has_handoff"),
    [
        (lambda request: len(request.body["messages"]) > 2, "no longer accepts the old", True),
        (containing("Redis"), "even in a hand-off", False),
    ],
    ids=["the session", "an earlier word"],
)
async def test_a_new_session_is_the_last_resort(desk, thread, cause, told, has_handoff):
    reject(desk, cause)
    await desk.say(thread, "two")
    assert sum(told in text for text in desk.shown(thread)) == 1
    assert ("use Redis" in desk.agent.turns[-1].system) == has_handoff


async def test_a_cause_that_every_session_has_holds_the_request_and_keeps_the_session(desk, thread):
    await desk.say(thread, "!memory add always mention tabooword", "tabooword")
    reject(desk, containing("tabooword"))
    held = await desk.say(thread, "two", "even in an empty session")
    reject(desk, lambda _: False)
    await desk.discord.click(held, "Retry")
    await desk.sees(thread, "echo: two")
    assert conversation(desk)[:2] == ["use Redis", "two"]
