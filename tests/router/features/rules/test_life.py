"""How rules are made, fall, rise and end."""

import json

import pytest

from relay import runs
from router.features.rules import levels
from router.features.rules.notices import RuleList, RuleNews, RuleOffered
from router.features.schedules.feature import SCHEDULES
from router.model.notices import Misused
from tests.router.harness import DAY

HARD = "!remember --hard --fix pnpm never `npm`"


async def test_vetoes_running_lower_a_rule_and_then_mark_it(bench):
    await bench.say(HARD)
    steps = [("veto", 2), ("right", 1), ("veto", 2), ("veto", 1), ("veto", 1), ("veto", 1)]
    assert [await bench.judge(*s) for s in steps] == ["hard"] * 3 + ["soft", "soft", "monitor"]
    await bench.judge("veto", 4)
    assert (await bench.rule()).flags == ("noisy",)
    await bench.judge("veto")
    assert (await bench.rule()).flags == ("noisy", "marked")
    assert [e["to"] for e in bench.on_disk().fields["downgrade_history"]] == ["soft", "monitor"]


@pytest.mark.parametrize(("days", "level"), [(6, "hard"), (8, "soft")])
async def test_a_confirmed_violation_restores_the_level_within_a_week(bench, days, level):
    await bench.say(HARD)
    assert await bench.judge("veto", 3) == "soft"
    await bench.harness.skip(days * DAY)
    bench.thread = bench.harness.thread("later")
    assert await bench.judge("right") == level


async def test_one_typed_veto_answers_for_every_call_of_a_task(bench):
    await bench.say(HARD)
    await bench.task(*["npm i"] * 4)
    assert [(await bench.say("!rules r1 误报")).why for _ in range(2)] == ["noted", "no_hit"]
    rule = await bench.rule()
    assert (rule.level, rule.hits, rule.flags) == ("hard", 4, ("noisy",))


async def test_a_pinned_rule_never_falls(bench):
    await bench.say(HARD)
    await bench.say("!rules pin r1")
    assert await bench.judge("veto", 5) == "hard"


async def test_a_repeat_raises_a_rule_for_the_iteration_and_then_for_good(bench):
    await bench.say("!remember never `npm`")
    other = bench.harness.thread("other")
    await bench.correct(repeats="r1")
    assert (await bench.task("npm i"))[0].deny
    assert not (await bench.task("npm i", thread=other))[0].deny
    await bench.correct(repeats="r1")
    assert (await bench.task("npm i", thread=other))[0].deny
    assert len(bench.on_disk().fields["level_history"]) == 2
    assert (await bench.correct(repeats="r9")).is_error


@pytest.mark.parametrize(("setting", "needed"), [(3, 3), ("adaptive", 6)])
async def test_a_draft_that_is_corrected_again_and_again_becomes_soft(bench, setting, needed):
    await bench.harness.restart(rules={"solidify_after": setting, "scan": []})
    await bench.correct(match="npm")
    for _ in range(needed - 1):
        assert not bench.thread.all(RuleNews)
        await bench.correct("I said so", repeats="d1")
    news = bench.thread.last(RuleNews)
    assert (news.why, news.rule.level, news.rule.match) == ("solidified", "soft", "npm")
    assert not any(card.actions for card in bench.thread.all(RuleOffered))
    rows = map(json.loads, (bench.root / "errors.jsonl").read_text().splitlines())
    assert [row.get("rule_id") for row in rows] == [None] + ["d1"] * (needed - 1)


def test_someone_who_corrects_often_gets_rules_sooner():
    assert [levels.corrections_needed("adaptive", n) for n in (7, 8, 29, 30)] == [6, 3, 3, 2]


async def test_rules_expire_and_idle_ones_are_flagged(bench):
    await bench.say("!remember --hard --expires 7天 never `npm`")
    await bench.say("!remember --hard --global no `yarn` here")
    await bench.harness.skip(7 * DAY)
    assert len(list(bench.root.glob("rules/.expired/r1 *.md"))) == 1
    assert (await bench.rule("r2")).flags == ("no_correction",)
    await bench.harness.skip(173 * DAY)
    assert [rule.flags for rule in (await bench.say("!rules")).rules] == [
        ("stale", "no_correction")
    ]


@pytest.mark.parametrize(
    ("choice", "texts"),
    [
        ("keep", ["old `npm`"]),
        ("replace", ["quite other `npm`"]),
        ("merge", ["old `npm`\n\nquite other `npm`"]),
        ("both", ["old `npm`", "quite other `npm`"]),
    ],
)
async def test_a_conflict_is_the_users_to_settle(bench, choice, texts):
    await bench.say("!remember old `npm`")
    card = await bench.say("!remember quite other `npm`")
    await bench.press(RuleOffered, choice)
    assert (await bench.thread.press(card.actions[0])).why == "too_late"
    assert [rule.text for rule in (await bench.say("!rules")).rules] == texts


async def test_a_merge_that_would_catch_less_is_refused(bench):
    await bench.say("!remember --match npm leave packages alone")
    await bench.say("!remember --path package.json leave packages alone!")
    assert (await bench.say("!rules d2 merge")).why == "unmergeable"
    assert (await bench.say("!rules Ｄ２ both。")).rule.paths == ("package.json",)


async def test_flags_are_read_as_a_phone_types_them_and_mistakes_change_nothing(bench):
    for typed, why in [("--hrad x", "bad_flag"), ("--match 'a b", "bad_flag"), ("", "no_text")]:
        assert (await bench.say(f"!remember {typed}")).why == why
    assert "RE2" in (await bench.say("!remember --match (?=a) x")).detail
    rule = (await bench.say("！Remember —Fix＝“用 lease” －－ｈａｒｄ别用 `push —force`")).rule
    assert (rule.id, rule.level, rule.fix) == ("r1", "hard", "用 lease")
    replies = await bench.task("git push  --force", "git push --force-with-lease")
    assert [bool(reply.deny) for reply in replies] == [True, False]
    assert await bench.say("!rules r1 删掉它") == Misused("rules")
    assert (await bench.say("!rules r1 --soft text 别强推")).rule.text == "别强推"
    assert (await bench.say("!rules r1 删除")).why == "removed"


async def test_a_scan_offers_each_line_once_by_command_or_by_the_week(bench):
    bench.files["CLAUDE.md"] = "# Never mind\n- 禁止 `npm`\nplain\n```\nnever code\n```\n"
    bench.write("notes/a.md", "1. You must write tests")
    found = (await bench.say("!scan")).rules
    assert [(r.kind, r.project) for r in found] == [("gap", ""), ("ban", "shop")]
    await bench.say("!rules d1 drop")
    assert (await bench.say("!rules d2 adopt")).rule.match == r"\bnpm\b"
    assert (await bench.say("!scan")).why == "nothing_found"

    bench.files["SOUL.md"] = "铁则：先问再删"
    await bench.harness.skip(7 * DAY)
    await bench.harness.skip(7 * DAY)
    [weekly] = bench.harness.channel.all(RuleList)
    assert [rule.text for rule in weekly.rules] == ["铁则：先问再删"]


async def test_a_scheduled_request_is_no_correction(bench):
    harness = bench.harness
    harness.features.append(SCHEDULES)
    await harness.restart()
    await bench.say('!schedule "0 * * * *" never use npm')
    harness.host.next_run(runs.ToolCalled("id", "propose_rule", '{"text": "never use npm"}'))
    await harness.skip(3600)
    assert [reply.is_error for reply in harness.host.runs[-1].replies] == [True]
    assert not (bench.root / "errors.jsonl").exists()


async def test_drafts_are_listed_shown_again_and_dropped_by_name(bench):
    assert (await bench.say("!rules drafts")).why == "no_drafts"
    await bench.correct(match="npm")
    assert [rule.id for rule in (await bench.say("!rules drafts")).rules] == ["d1"]
    assert isinstance(await bench.say("!rules d1"), RuleOffered)
    assert [(await bench.say("!rules d1 remove")).why for _ in range(2)] == ["dropped", "unknown"]
