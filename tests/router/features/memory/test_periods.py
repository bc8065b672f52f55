"""A reflection reads the whole period that it claims, or says what it left out."""

import json
import re

import pytest

from bot.render.catalogue import Catalogue
from bot.render.renderer import Renderer
from relay.masking import Mask
from relay.runs import Answered, Failed
from router.features.memory.notices import Reflected, ReflectWaits
from router.features.memory.summaries.periods import STAGE_SIZE
from router.model.settings import Settings
from tests.router.harness import DAY, HOUR, QUOTA


def summing_up(spec):
    cited = "".join(re.findall(r"\[#\d+\]", spec.prompt.context[0]))
    sections = {"done": [f"Work {cited}"], "decisions": [], "open": [], "risks": []}
    return [Answered(json.dumps(sections) if "JSON" in spec.system else f"Notes {cited}")]


async def fill_week(memory, length):
    """Thirty records a day for seven days."""
    memory.host.unscripted = summing_up
    for day in range(7):
        await memory.harness.skip(DAY)
        await memory.add_events(*(f"day{day} item{n} {'x' * length}" for n in range(30)))


def items_read(memory):
    return [
        i for s in memory.reflections for i in re.findall(r"day\d item\d+", s.prompt.context[0])
    ]


def shown(notice, language="en"):
    return Renderer(Catalogue(Settings(language=language)), Mask([]))(notice).text


@pytest.mark.parametrize(("length", "runs"), [(50, 1), (900, 5)])
async def test_thirty_records_a_day_for_seven_days_are_all_read_once(memory, length, runs):
    await fill_week(memory, length)
    answer = await memory.reply("!reflect weekly")
    assert items_read(memory) == [f"day{day} item{n}" for day in range(7) for n in range(30)]
    assert len(memory.reflections) == runs and memory.last_context.count("[#") == 210
    assert max(len(spec.prompt.context[0]) for spec in memory.reflections) <= STAGE_SIZE
    assert "all 210 of the week" in shown(answer) and "210 条记录都读了" in shown(answer, "zh")


async def test_a_week_that_is_over_its_budget_says_what_was_left_out(memory):
    await fill_week(memory, 900)
    answer = await memory.reply("!reflect weekly low")
    read = items_read(memory)
    assert len(memory.reflections) == 1 and read[-1] == "day6 item29" and len(read) < 210
    assert f"only the latest {len(read)} of 210 records" in shown(answer)
    assert answer.coverage.since == memory.harness.clock.now() - (6 - int(read[0][3])) * DAY
    assert f"Records read: {len(read)} of 210." in (memory.state / answer.saved).read_text()


async def test_a_stage_that_fails_gives_no_summary_of_the_rest(memory):
    await fill_week(memory, 900)
    memory.host.next_run(Failed("error", "bad"))
    assert (await memory.reply("!reflect weekly")).why == "failed"
    assert len(memory.reflections) == 1


async def test_a_question_says_so_only_when_it_had_more_matches_than_it_read(memory):
    await memory.add_events(*(f"redis {n}" for n in range(12)), "the logo")
    assert "only the 8 best matches of 12" in shown(await memory.reply("!reflect low redis"))
    assert "Read only" not in shown(await memory.reply("!reflect redis"))
    assert "only the latest 8 of 13" in shown(await memory.reply("!reflect conflicts low"))


@pytest.mark.parametrize(
    "typed",
    [
        "raw why Redis --budget low",
        "--budget=LOW raw why Redis",
        "why —budget low Redis",
        "why Redis －－ｂｕｄｇｅｔ　ｌｏｗ",
    ],
)
async def test_the_budget_flag_sets_the_budget_and_is_no_part_of_the_question(memory, typed):
    await memory.add_events(*(f"redis {n}" for n in range(12)))
    await memory.reply(f"!reflect {typed}")
    assert (memory.reflections[0].prompt.text, memory.last_context.count("[#")) == ("why Redis", 8)


async def test_a_budget_that_is_unknown_missing_or_repeated_is_refused(memory):
    for typed in ("--budget huge", "--budget", "--budget low --budget high"):
        assert await memory.channel.ask(f"!reflect redis {typed}") == ["MemoryNote.bad_budget"]


async def test_the_time_of_the_next_try_is_kept_true_in_one_message(memory):
    await memory.add_events("redis")
    memory.host.outages["claude"] = QUOTA
    await memory.channel.say("!reflect redis")
    await memory.harness.wait(HOUR)
    await memory.harness.restart(crash=True)
    await memory.harness.wait(HOUR)
    assert len(memory.channel.all(ReflectWaits)) == 1 and not memory.channel.all(Reflected)
    assert memory.channel.last(ReflectWaits).retry_at > memory.harness.clock.now()
