"""Directives and mental models, which steer a reflection."""

from relay.runs import Answered
from tests.router.harness import DAY, ChatPlace

REDIS = "Sessions go in Redis, for its expiry"


async def states(memory):
    return [row.state for row in (await memory.reply("!mental")).models]


async def test_directives_go_highest_priority_first_and_only_while_they_are_on(memory):
    async def standing():
        await memory.reply("!reflect redis")
        return [line for line in memory.reflections[-1].system.split("\n") if line.startswith("- ")]

    await memory.add_events(REDIS)
    for typed in ("add plain", "add 9 先说结论", "add -1 last"):
        await memory.reply(f"!directives {typed}")
    assert await standing() == ["- 先说结论", "- plain", "- last"]
    await memory.reply("!directives off 2")
    listed = await memory.reply("!directives 3 remove")
    assert [(d.id, d.active) for d in listed.directives] == [(2, False), (1, True)]
    assert await standing() == ["- plain"]
    await memory.reply("!directives on #2")
    assert await standing() == ["- 先说结论", "- plain"]


async def test_a_slip_or_another_projects_number_changes_nothing(memory):
    await memory.reply("!directives add plain")
    await memory.reply("!mental add redis")
    blog = ChatPlace(memory.harness, 2, 2)
    await blog.say("bind project blog")
    for command in ("!directives", "!mental"):
        for typed in ("remove 0", "remove 1"):
            assert await blog.ask(f"{command} {typed}") == ["MemoryNote.unknown"]
        for typed in ("add", "remove", "drop 1", "remove 1 on"):
            assert await memory.channel.ask(f"{command} {typed}") == ["Misused"]
        assert await memory.channel.ask(f"{command} add {'x' * 1001}") == ["MemoryNote.too_long"]
    assert await states(memory) == ["empty"] and memory.host.runs == []


async def test_a_fresh_mental_model_stands_in_for_the_records_until_a_newer_one_matches(memory):
    await memory.add_events(REDIS, "The logo is blue")
    made = await memory.reply("!mental add redis sessions")
    assert made.model == 1 and "logo" not in memory.last_context
    assert (await memory.reply("!mental 1")).models[0].text == made.text

    await memory.add_events("The logo is red")
    answer = await memory.reply("!reflect why Redis?")
    assert made.text in memory.last_context and REDIS not in memory.last_context
    assert [source.text for source in answer.sources] == [REDIS]
    for beyond in ("high why Redis?", "redis sessions: expiry, eviction and memory?"):
        await memory.reply(f"!reflect {beyond}")
        assert made.text in memory.last_context and REDIS in memory.last_context

    await memory.add_events("We dropped Redis")
    assert await states(memory) == ["stale"] and len(memory.reflections) == 4
    await memory.reply("!reflect why Redis?")
    assert "dropped" in memory.last_context
    await memory.reply("!mental refresh 1")
    assert "<summary" not in memory.last_context and await states(memory) == ["fresh"]


async def test_a_summary_over_4000_characters_is_not_cut_and_the_old_one_stays(memory):
    await memory.add_events(REDIS)
    made = await memory.reply("!mental add redis")
    for _ in range(2):
        memory.host.next_run(Answered(made.text + "x" * 4000))
    assert (await memory.reply("!mental add REDIS")).why == "ungrounded"
    assert len(await states(memory)) == 1
    assert (await memory.reply("!mental 1")).models[0].text == made.text


async def test_a_model_removed_while_it_is_written_stays_removed(memory):
    await memory.add_events(REDIS)
    memory.host.next_run()
    await memory.channel.say("!mental add redis")
    await memory.reply("!mental remove 1")
    await memory.harness.continue_run(Answered(memory.last_context))
    assert memory.channel.posts[-1].notice.model is None
    assert (await memory.reply("!mental")).why == "no_models"


async def test_a_model_is_suggested_at_the_third_ask_in_a_month_and_only_then(memory):
    await memory.add_events(REDIS, "The logo is blue")
    await memory.reply("!reflect redis")
    await memory.harness.skip(31 * DAY)
    for question in ("why Redis?", "the logo", "为什么用 redis"):
        assert await memory.channel.ask(f"!reflect {question}") == ["Reflected"]
    suggestion = await memory.reply("!reflect history Redis\nexpiry")
    assert (suggestion.why, suggestion.detail) == ("suggest_model", "!mental add Redis expiry")
    assert await memory.channel.ask("!reflect redis") == ["Reflected"]


async def test_a_global_directive_steers_every_project_after_its_own(memory):
    await memory.add_events(REDIS, project="blog")
    for typed in ("--global 先说结论", "9 —global cite dates", "only the shop's"):
        await memory.reply(f"!directives add {typed}")
    assert await memory.channel.ask("!directives add --global") == ["Misused"]
    blog = ChatPlace(memory.harness, 2, 2)
    await blog.say("bind project blog")
    await blog.say("!directives add the blog's")
    await blog.say("!reflect redis")
    assert memory.reflections[-1].system.endswith("- cite dates\n- the blog's\n- 先说结论")
    await blog.say("!directives remove 1")
    listed = (await memory.reply("!directives")).directives
    assert [directive.text for directive in listed] == ["cite dates", "only the shop's"]


async def test_a_directive_may_mention_the_global_flag(memory):
    for text in ("never npm install --global here", "avoid git config --global"):
        listed = await memory.reply(f"!directives add 3 {text}")
        assert ("shop", text) in [(one.project, one.text) for one in listed.directives]
