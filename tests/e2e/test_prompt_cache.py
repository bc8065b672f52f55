"""The real `claude`'s requests stay cacheable while the instructions change."""

import json
from itertools import pairwise

import pytest

from tests import prefixes
from tests.agent import said
from tests.prefixes import LATE_RULE, MEMORY, RULE, SAVED, SETUP


@pytest.mark.sandbox
async def test_each_request_begins_with_all_of_the_one_before_it(user):
    del user.config["claude"]["sandbox"]  # `init` writes none
    await user.start(language="en")
    thread = user.thread()
    await user.say(thread, "hello")

    processes = [
        {child.pid for child in user.children("--settings")}
        async for _ in prefixes.changes(user, thread)
    ]

    for earlier, later in pairwise(user.agent.turns):
        assert not prefixes.read_again(earlier, later), said(later)
    assert processes[0] and processes[0] == processes[1] == processes[2]
    conversation = json.dumps(user.agent.turns[-1].history)
    assert "Bash command sandbox" in json.dumps(user.agent.turns[0].body)
    for request, news in {
        "after a memory": MEMORY,
        "after a rule": RULE,
        "after saving": SAVED,
        "the simplest": LATE_RULE,
        "after a reload": SETUP,
    }.items():
        text, block = said(user.agent.heard(request))
        assert text == request and block.startswith("<instructions-update") and news in block
        assert conversation.count(news) == 1

    before = user.agent.turns[-1]
    await user.say(thread, "!fork redis", "<#")
    [fork] = (place for place in user.discord.threads(user.channel) if place is not thread)
    await user.say(fork, "in the fork")
    assert not prefixes.read_again(before, user.agent.turns[-1])
