"""Mental models reach Claude: as a session begins, and through the history tool."""

from relay.runs import Answered, Rejected
from router.features.memory.summaries.topics import MAX_GIVEN
from tests.router.features.memory.memory_harness import citing


async def write_model(memory, topic, text):
    await memory.add_events(f"about {topic}")
    [(record,)] = await memory.harness.rows("SELECT max(id) FROM events")
    memory.host.next_run(Answered(f"{text} [#{record}]"))
    assert (await memory.reply(f"!mental add {topic}")).model


def background(memory):
    return "\n".join(memory.host.runs[-1].spec.prompt.context)


async def test_a_new_session_gets_the_models_on_its_topic_once(memory):
    await write_model(memory, "缓存", "Keys expire")
    await write_model(memory, "logo", "It is blue")
    thread = memory.harness.thread()
    await thread.say("给购物车加缓存")
    first = memory.host.runs[-1].spec
    assert "Keys expire" in background(memory) and "logo" not in background(memory)
    assert first.prompt.text == "给购物车加缓存"

    await write_model(memory, "缓存", "Keys never expire")
    await memory.harness.restart(crash=True)
    await thread.say("缓存 and the logo")
    assert background(memory) == "" and memory.host.runs[-1].spec.system == first.system


async def test_a_stale_model_is_only_named_and_the_tool_adds_what_it_lacks(memory):
    await write_model(memory, "redis", "Keys expire")
    await memory.add_events("Redis was dropped")
    told = await memory.call("search_history", "tune redis", words="Redis", summary=True)
    assert "'redis'" in background(memory) and "Keys expire" not in background(memory)
    assert "Keys expire" in told.text and "out of date" in told.text
    assert "Redis was dropped" in told.text and "tune redis" not in told.text


async def test_the_tool_gives_a_model_or_names_those_that_exist(memory):
    await write_model(memory, "redis", "Keys expire")
    told = await memory.call("search_history", "tune redis", words="redis", summary=True)
    assert "Keys expire" in told.text and "out of date" not in told.text
    told = await memory.call("search_history", words="logo", summary=True)
    assert "no summary" in told.text and "'redis'" in told.text and "expire" not in told.text


async def test_models_are_given_whole_within_the_limit_and_the_rest_are_named(memory):
    for topic in ("redis", "logo"):
        await write_model(memory, topic, topic[0] * 3500)
    await memory.channel.say("redis and the logo")
    assert "r" * 3500 in background(memory) and len(background(memory)) < MAX_GIVEN
    assert background(memory).endswith("'logo'")


async def test_another_projects_models_are_not_given(memory):
    await write_model(memory, "redis", "Keys expire")
    await memory.channel.say("bind project blog")
    told = await memory.call("search_history", "tune redis", words="redis", summary=True)
    assert background(memory) == "" and "redis" not in told.text


async def test_a_model_that_the_provider_rejects_does_not_fail_the_request(memory):
    await write_model(memory, "redis", "A risky word")
    memory.host.unscripted = lambda spec: (
        [Rejected("unknown", "high risk")] if "risky" in str(spec.prompt) else citing(spec)
    )
    await memory.channel.say("tune redis")
    await memory.harness.wait(60)
    assert memory.channel.unread()[-1] == "Answer" and background(memory) == ""
