"""`!reflect`: a cited answer for few tokens, or an honest word that there is none."""

import json

import pytest

from relay.runs import Answered, Failed, OutageKind, ProviderDown
from router.features.memory.backend import TASKS
from router.features.memory.notices import Reflected
from tests.router.harness import DAY, HOUR, QUOTA

REDIS = "Sessions go in Redis, for its expiry"


async def latest_record(memory):
    return (await memory.harness.rows("SELECT max(id) FROM events WHERE kind = 'result'"))[0][0]


async def test_an_answer_cites_its_records_is_saved_and_is_not_written_back(memory):
    await memory.add_events("The logo is blue", REDIS)
    answer = await memory.reply("!reflect why did we choose Redis?")
    [spec] = memory.reflections
    assert spec.prompt.text == "why did we choose Redis?" and spec.read_only and not spec.session
    assert not spec.may_ask
    assert REDIS in memory.last_context and "logo" not in memory.last_context
    assert [source.text for source in answer.sources] == [REDIS]

    saved = memory.state / answer.saved
    assert answer.text in saved.read_text() and REDIS in saved.read_text()
    data = json.loads(saved.with_suffix(".json").read_text())
    assert (data["text"], data["budget"], data["sources"][0]["text"]) == (answer.text, "mid", REDIS)
    assert await memory.found("because") == await memory.found("choose") == [] == memory.entries()


@pytest.mark.parametrize(
    ("question", "record"),
    [
        ("为什么选了缓存？", "加一层缓存"),
        ("当初用户是怎么定的", "用户分两级"),
        ("why didn't we use caching?", "No cache, as it is small"),
        ("tell me about sessions", "One session a day"),
    ],
)
async def test_only_the_subject_of_a_question_finds_evidence(memory, question, record):
    await memory.add_events(
        record, "为什么我们当初选了客户端", "why did we not tell them about the use"
    )
    assert [s.text for s in (await memory.reply(f"!reflect {question}")).sources] == [record]


async def test_with_no_evidence_no_model_is_called(memory):
    assert (await memory.reply("!reflect weekly")).why == "no_evidence"
    await memory.add_events("why did we choose the logo")
    await memory.add_events(REDIS, project="blog")
    for typed in ("why did we choose Redis?", "history 缓存", "？？"):
        assert (await memory.reply(f"!reflect {typed}")).why == "no_evidence"
    for typed in ("", "history", "raw high"):
        assert await memory.channel.ask(f"!reflect {typed}") == ["Misused"]
    assert memory.host.runs == memory.host.probes == []


async def test_each_template_sets_the_task_and_each_budget_the_number_of_records(memory):
    await memory.add_events(*(f"redis {n}" for n in range(70)))
    for typed, template, count, asked in (
        ("redis", "raw", 20, "redis"),
        ("low redis", "raw", 8, "redis"),
        ("HIGH History: redis", "history", 60, "redis"),
        ("raw mid high redis load", "raw", 20, "high redis load"),
        ("low-level redis", "raw", 20, "low-level redis"),
        ("priming", "priming", 20, TASKS["priming"]),
        ("style-brief low", "style-brief", 8, TASKS["style-brief"]),
        ("conflicts redis", "conflicts", 60, "redis"),
        ("weekly", "weekly", 70, TASKS["weekly"]),
    ):
        await memory.reply(f"!reflect {typed}")
        spec = memory.reflections[-1]
        assert TASKS[template] in spec.system, typed
        assert (memory.last_context.count("[#"), spec.prompt.text) == (count, asked)


async def test_weekly_reads_seven_days_and_its_answer_must_have_its_four_parts(memory):
    await memory.add_events("long ago")
    await memory.harness.skip(8 * DAY)
    await memory.add_events(REDIS)
    done = {"done": [f"Redis [#{await latest_record(memory)}]"]}
    whole = done | {"decisions": [], "open": [], "risks": []}
    memory.host.next_run(Answered(json.dumps(done)))
    memory.host.next_run(Answered(f"Here:\n```json\n{json.dumps(whole)}\n```"))
    answer = await memory.reply("!reflect weekly")
    assert len(memory.reflections) == 2 and "long ago" not in memory.last_context
    assert (
        json.loads((memory.state / answer.saved).with_suffix(".json").read_text())["sections"]
        == whole
    )


@pytest.mark.parametrize("text", ["No idea.", "So [#{other}]", "So [#{real}] [#{real}; #999]", ""])
async def test_an_ungrounded_answer_is_retried_once_and_then_the_hits_are_shown(memory, text):
    await memory.add_events("The logo is blue", REDIS)
    real = await latest_record(memory)
    for _ in range(2):
        memory.host.next_run(Answered(text.format(real=real, other=real - 1)))
    shown = await memory.reply("!reflect redis")
    assert (shown.why, [record.text for record in shown.records]) == ("ungrounded", [REDIS])
    assert len(memory.reflections) == 2 and not (memory.state / "reflections").exists()


async def test_a_citation_may_be_full_width_or_carry_a_date(memory):
    await memory.add_events(REDIS)
    real = await latest_record(memory)
    memory.host.next_run(Answered(f"因为【＃{real}】, see [#{real}, 2026-08-28] and PR #999"))
    assert len((await memory.reply("!reflect redis")).sources) == len(memory.reflections) == 1


async def test_it_waits_out_the_breaker_says_so_once_and_then_answers(memory):
    await memory.add_events(REDIS)
    memory.host.outages["claude"] = QUOTA
    await memory.channel.say("some work")
    probes = len(memory.host.probes)
    assert await memory.channel.ask("!reflect redis") == ["ReflectWaits"]
    assert len(memory.host.probes) == probes and memory.reflections == []
    del memory.host.outages["claude"]
    await memory.harness.skip(HOUR)
    assert memory.channel.unread().count("Reflected") == 1


@pytest.mark.parametrize(
    "outcome", [Failed("error", "bad"), ProviderDown(OutageKind.ACCOUNT, "bad")]
)
async def test_a_failure_is_told_in_its_own_words_and_not_retried(memory, outcome):
    await memory.add_events(REDIS)
    memory.host.next_run(outcome)
    told = await memory.reply("!reflect redis")
    assert (told.why, told.detail, len(memory.reflections)) == ("failed", "bad", 1)


async def test_stop_ends_a_reflection_and_a_crash_does_not(memory):
    await memory.add_events(REDIS)
    memory.host.next_run()
    await memory.channel.say("!reflect redis")
    assert (await memory.reply("status")).state == "reflecting"
    assert await memory.channel.ask("stop") == ["Stopped"] and not memory.host.alive

    memory.host.next_run()
    await memory.channel.say("!reflect redis expiry")
    await memory.harness.restart(crash=True)
    await memory.harness.restart()
    assert len(memory.channel.all(Reflected)) == 1
    assert [spec.prompt.text for spec in memory.reflections[1:]] == ["redis expiry"] * 2


async def test_it_uses_the_threads_model_and_needs_no_worktree(memory):
    thread = memory.harness.thread()
    await thread.say(REDIS)
    await thread.say("!model opus")
    memory.host.machine.worktrees.clear()
    await memory.reply("!reflect redis", thread)
    assert memory.reflections[0].provider.model == "opus"
    assert memory.host.machine.worktrees <= {"/projects/shop"}
