"""Directives and mental models, which steer a reflection."""

from relay.runs import Answered
from tests.router.harness import DAY, ChatPlace

REDIS = "Sessions go in Redis, for its expiry"


async def states(mind):
    return [row.state for row in (await mind.reply("!mental")).models]


async def test_directives_go_weightiest_first_and_only_while_they_are_on(mind):
    async def standing():
        await mind.reply("!reflect redis")
        return [line for line in mind.reflections[-1].system.split("\n") if line.startswith("- ")]

    await mind.happened(REDIS)
    for typed in ("add plain", "add 9 先说结论", "add -1 last"):
        await mind.reply(f"!directives {typed}")
    assert await standing() == ["- 先说结论", "- plain", "- last"]
    await mind.reply("!directives off 2")
    listed = await mind.reply("!directives 3 remove")
    assert [(d.id, d.active) for d in listed.directives] == [(2, False), (1, True)]
    assert await standing() == ["- plain"]
    await mind.reply("!directives on #2")
    assert await standing() == ["- 先说结论", "- plain"]


async def test_a_slip_or_another_projects_number_changes_nothing(mind):
    await mind.reply("!directives add plain")
    await mind.reply("!mental add redis")
    blog = ChatPlace(mind.harness, 2, 2)
    await blog.say("bind project blog")
    for command in ("!directives", "!mental"):
        for typed in ("remove 0", "remove 1"):
            assert await blog.ask(f"{command} {typed}") == ["MemoryNote.unknown"]
        for typed in ("add", "remove", "drop 1", "remove 1 on"):
            assert await mind.channel.ask(f"{command} {typed}") == ["Misused"]
        assert await mind.channel.ask(f"{command} add {'x' * 1001}") == ["MemoryNote.too_long"]
    assert await states(mind) == ["empty"] and mind.host.runs == []


async def test_a_fresh_mental_model_stands_in_for_the_records_until_a_newer_one_matches(mind):
    await mind.happened(REDIS, "The logo is blue")
    made = await mind.reply("!mental add redis sessions")
    assert made.model == 1 and "logo" not in mind.material
    assert (await mind.reply("!mental 1")).models[0].text == made.text

    await mind.happened("The logo is red")
    answer = await mind.reply("!reflect why Redis?")
    assert made.text in mind.material and REDIS not in mind.material
    assert [source.text for source in answer.sources] == [REDIS]
    for beyond in ("high why Redis?", "redis sessions: expiry, eviction and memory?"):
        await mind.reply(f"!reflect {beyond}")
        assert made.text in mind.material and REDIS in mind.material

    await mind.happened("We dropped Redis")
    assert await states(mind) == ["stale"] and len(mind.reflections) == 4
    await mind.reply("!reflect why Redis?")
    assert "dropped" in mind.material
    await mind.reply("!mental refresh 1")
    assert "<summary" not in mind.material and await states(mind) == ["fresh"]


async def test_a_summary_over_4000_characters_is_not_cut_and_the_old_one_stays(mind):
    await mind.happened(REDIS)
    made = await mind.reply("!mental add redis")
    for _ in range(2):
        mind.host.next_run(Answered(made.text + "x" * 4000))
    assert (await mind.reply("!mental add REDIS")).why == "ungrounded"
    assert len(await states(mind)) == 1
    assert (await mind.reply("!mental 1")).models[0].text == made.text


async def test_a_model_removed_while_it_is_written_stays_removed(mind):
    await mind.happened(REDIS)
    mind.host.next_run()
    await mind.channel.say("!mental add redis")
    await mind.reply("!mental remove 1")
    await mind.harness.continue_run(Answered(mind.material))
    assert mind.channel.posts[-1].notice.model is None
    assert (await mind.reply("!mental")).why == "no_models"


async def test_a_model_is_suggested_at_the_third_ask_in_a_month_and_only_then(mind):
    await mind.happened(REDIS, "The logo is blue")
    await mind.reply("!reflect redis")
    await mind.harness.skip(31 * DAY)
    for question in ("why Redis?", "the logo", "为什么用 redis"):
        assert await mind.channel.ask(f"!reflect {question}") == ["Reflected"]
    suggestion = await mind.reply("!reflect history Redis\nexpiry")
    assert (suggestion.why, suggestion.detail) == ("suggest_model", "!mental add Redis expiry")
    assert await mind.channel.ask("!reflect redis") == ["Reflected"]
