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


def reject(user, holds, error=RISKY):
    """From now on the provider rejects every request for which `holds` is true."""
    user.world.model.respond = lambda request: error if holds(request) else user.agent(request)


def containing(word):
    return lambda request: word in json.dumps(request.body)


def conversation(user):
    """What the user has said, as the latest accepted run has it."""
    return [text.strip() for text in user.agent.turns[-1].history if not text.startswith("<")]


@pytest.fixture
async def thread(user):
    await user.start(language="en", backoff={"first": "1s"})
    thread = user.thread()
    await user.say(thread, "use Redis")
    return thread


async def test_a_400_that_passes_is_tried_again_in_the_same_session_without_a_word(user, thread):
    left = iter(range(4))
    reject(user, lambda _: next(left, None) is not None, INVALID)
    before = len(user.shown(thread))
    await user.say(thread, "two")
    assert conversation(user)[:2] == ["use Redis", "two"] and user.shown(thread)[before + 1 :] == []


async def test_a_mistyped_model_is_named_and_the_session_is_kept(user, thread):
    reject(user, lambda request: request.body["model"] == "kimmi", INVALID)
    await user.say(thread, "!model kimmi", "kimmi")
    held = await user.say(thread, "two", "!model default")
    assert "Invalid request Error" in held.content
    await user.say(user.thread("other"), "others go on")
    await user.say(thread, "!model default", "echo: two")
    assert conversation(user)[:2] == ["use Redis", "two"]


async def test_a_400_for_every_request_is_an_outage_that_ends_by_itself(user, thread):
    reject(user, lambda _: True, INVALID)
    await user.say(thread, "two", "is refusing requests for now")
    reject(user, lambda _: False)
    await user.sees(thread, "echo: two")
    assert conversation(user)[:2] == ["use Redis", "two"]


async def test_a_request_with_a_forbidden_word_fails_alone_and_is_never_sent_again(user, thread):
    reject(user, containing("tabooword"))
    failed = await user.say(thread, "write about tabooword", "rejects this request")
    assert "high risk" in failed.content
    await user.bot.restart()
    sent = len(user.world.model.requests)
    for text in ("three", "four"):
        await user.say(thread, text)
    assert conversation(user) == ["use Redis", "three", "four"]

    await user.say(thread, "new session", "🆕")
    await user.say(thread, "five")
    assert "use Redis" in user.agent.turns[-1].system
    assert not any(map(containing("tabooword"), user.world.model.requests[sent:]))


async def test_a_rejected_first_request_leaves_a_thread_that_works(user):
    await user.start(language="en", backoff={"first": "1s"})
    reject(user, containing("tabooword"))
    thread = user.thread()
    await user.say(thread, "write about tabooword", "rejects this request")
    await user.say(thread, "two")


async def test_only_the_attachment_is_left_out_if_that_cures_it(user, thread):
    reject(user, containing('"type": "image"'), INVALID)
    await user.say(thread, "look", attachments={"shot.png": PNG})
    assert conversation(user)[:2] == ["use Redis", "look"]
    assert sum("rejects what came with your request" in text for text in user.shown(thread)) == 1
    await user.say(thread, "three")


async def test_only_a_tools_result_is_left_out_if_that_cures_it(user, thread):
    (user.worktrees()[0] / "notes.txt").write_text("tabooword")
    user.agent.on("read", bash("echo once >> log"), bash("cat notes.txt"), "never")
    reject(user, containing("tabooword"))
    await user.say(thread, "read the notes", "echo: The provider rejected the result")
    assert "result of Claude's last tool call" in user.transcript()
    await user.say(thread, "three")
    assert conversation(user)[:2] == ["use Redis", "read the notes"]
    assert (user.worktrees()[0] / "log").read_text() == "once\n"


@pytest.mark.parametrize(
    ("cause", "told", "has_handoff"),
    [
        (lambda request: len(request.body["messages"]) > 2, "no longer accepts the old", True),
        (containing("Redis"), "even in a hand-off", False),
    ],
    ids=["the session", "an earlier word"],
)
async def test_a_new_session_is_the_last_resort(user, thread, cause, told, has_handoff):
    reject(user, cause)
    await user.say(thread, "two")
    assert sum(told in text for text in user.shown(thread)) == 1
    assert ("use Redis" in user.agent.turns[-1].system) == has_handoff


async def test_a_cause_that_every_session_has_holds_the_request_and_keeps_the_session(user, thread):
    await user.say(thread, "!memory add always mention tabooword", "tabooword")
    reject(user, containing("tabooword"))
    held = await user.say(thread, "two", "even in an empty session")
    reject(user, lambda _: False)
    await user.discord.click(held, "Retry")
    await user.sees(thread, "echo: two")
    assert conversation(user)[:2] == ["use Redis", "two"]
