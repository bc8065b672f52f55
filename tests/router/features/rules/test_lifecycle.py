"""How rules are made, lowered, raised and retired."""

import json

import pytest

from relay import runs
from router.features.rules import levels
from router.features.rules.notices import RuleList, RuleNews, RuleOffered
from router.features.schedules import feature as schedules
from router.model.notices import Misused
from tests.router.commands.test_agenda import waiting
from tests.router.harness import DAY

HARD = "!remember --hard --fix pnpm never `npm`"


async def test_vetoes_in_a_row_lower_a_rule_and_then_mark_it(rules):
    await rules.say(HARD)
    steps = [("veto", 2), ("right", 1), ("veto", 2), ("veto", 1), ("veto", 1), ("veto", 1)]
    assert [await rules.judge(*s) for s in steps] == ["hard"] * 3 + ["soft", "soft", "monitor"]
    await rules.judge("veto", 4)
    assert (await rules.rule()).flags == ("noisy",)
    await rules.judge("veto")
    assert (await rules.rule()).flags == ("noisy", "marked")
    assert [e["to"] for e in rules.on_disk().fields["downgrade_history"]] == ["soft", "monitor"]


@pytest.mark.parametrize(("days", "level"), [(6, "hard"), (8, "soft")])
async def test_a_confirmed_violation_restores_the_level_within_a_week(rules, days, level):
    await rules.say(HARD)
    assert await rules.judge("veto", 3) == "soft"
    await rules.harness.skip(days * DAY)
    rules.thread = rules.harness.thread("later")
    assert await rules.judge("right") == level


async def test_one_typed_veto_answers_for_every_call_of_a_task(rules):
    await rules.say(HARD)
    await rules.task(*["npm i"] * 4)
    assert [(await rules.say("!rules r1 误报")).why for _ in range(2)] == ["noted", "no_hit"]
    rule = await rules.rule()
    assert (rule.level, rule.hits, rule.flags) == ("hard", 4, ("noisy",))


async def test_a_pinned_rule_is_never_lowered(rules):
    await rules.say(HARD)
    await rules.say("!rules pin r1")
    assert await rules.judge("veto", 5) == "hard"


async def test_a_repeat_raises_a_rule_for_the_iteration_and_then_for_good(rules):
    await rules.say("!remember never `npm`")
    other = rules.harness.thread("other")
    await rules.correct(repeats="r1")
    assert (await rules.task("npm i"))[0].deny
    assert not (await rules.task("npm i", thread=other))[0].deny
    await rules.correct(repeats="r1")
    assert (await rules.task("npm i", thread=other))[0].deny
    assert len(rules.on_disk().fields["level_history"]) == 2
    assert (await rules.correct(repeats="r9")).is_error


@pytest.mark.parametrize(("setting", "needed"), [(3, 3), ("adaptive", 6)])
async def test_a_draft_that_is_corrected_again_and_again_becomes_soft(rules, setting, needed):
    await rules.harness.restart(rules={"solidify_after": setting, "scan": []})
    await rules.correct(match="npm")
    for _ in range(needed - 1):
        assert not rules.thread.all(RuleNews)
        await rules.correct("I said so", repeats="d1")
    notice = rules.thread.last(RuleNews)
    assert (notice.why, notice.rule.level, notice.rule.match) == ("solidified", "soft", "npm")
    assert not any(offer.actions for offer in rules.thread.all(RuleOffered))
    rows = map(json.loads, (rules.root / "errors.jsonl").read_text().splitlines())
    assert [row.get("rule_id") for row in rows] == [None] + ["d1"] * (needed - 1)


def test_someone_who_corrects_often_gets_rules_sooner():
    assert [levels.corrections_needed("adaptive", n) for n in (7, 8, 29, 30)] == [6, 3, 3, 2]


async def test_rules_expire_and_idle_ones_are_flagged(rules):
    await rules.say("!remember --hard --expires 7天 never `npm`")
    await rules.say("!remember --hard --global no `yarn` here")
    await rules.harness.skip(7 * DAY)
    assert len(list(rules.root.glob("rules/.expired/r1 *.md"))) == 1
    assert (await rules.rule("r2")).flags == ("no_correction",)
    await rules.harness.skip(173 * DAY)
    assert [rule.flags for rule in (await rules.say("!rules")).rules] == [
        ("stale", "no_correction")
    ]


@pytest.mark.parametrize(
    ("choice", "texts"),
    [
        ("keep", ["old: never `npm`"]),
        ("replace", ["quite other: no `npm`"]),
        ("merge", ["old: never `npm`\n\nquite other: no `npm`"]),
        ("both", ["old: never `npm`", "quite other: no `npm`"]),
    ],
)
async def test_a_conflict_is_the_users_to_settle(rules, choice, texts):
    await rules.say("!remember old: never `npm`")
    offer = await rules.say("!remember quite other: no `npm`")
    await rules.press(RuleOffered, choice)
    assert (await rules.thread.press(offer.actions[0])).why == "too_late"
    assert [rule.text for rule in (await rules.say("!rules")).rules] == texts


async def test_a_merge_that_would_catch_less_is_refused(rules):
    await rules.say("!remember --match npm leave packages alone")
    await rules.say("!remember --path package.json leave packages alone!")
    assert (await rules.say("!rules d2 merge")).why == "unmergeable"
    assert (await rules.say("!rules Ｄ２ both。")).rule.paths == ("package.json",)


async def test_flags_are_read_as_a_phone_types_them_and_mistakes_change_nothing(rules):
    for typed, why in [("--hrad x", "bad_flag"), ("--match 'a b", "bad_flag"), ("", "no_text")]:
        assert (await rules.say(f"!remember {typed}")).why == why
    assert "RE2" in (await rules.say("!remember --match (?=a) x")).detail
    rule = (await rules.say("！Remember —Fix＝“用 lease” －－ｈａｒｄ别用 `push —force`")).rule
    assert (rule.id, rule.level, rule.fix) == ("r1", "hard", "用 lease")
    replies = await rules.task("git push  --force", "git push --force-with-lease")
    assert [bool(reply.deny) for reply in replies] == [True, False]
    assert await rules.say("!rules r1 删掉它") == Misused("rules")
    assert (await rules.say("!rules r1 --soft text 别强推")).rule.text == "别强推"
    assert (await rules.say("!rules r1 删除")).why == "removed"


async def test_a_scan_offers_each_line_once_by_command_or_by_the_week(rules):
    rules.files["CLAUDE.md"] = "# Never mind\n- 禁止 `npm`\n\nplain\n```\nnever code\n```\n"
    rules.write("notes/a.md", "1. You must write tests")
    found = (await rules.say("!scan")).rules
    assert [(r.kind, r.project) for r in found] == [("gap", ""), ("ban", "shop")]
    await rules.say("!rules d1 drop")
    assert (await rules.say("!rules d2 adopt")).rule.match == r"\bnpm\b"
    assert (await rules.say("!scan")).why == "nothing_found"

    rules.files["SOUL.md"] = "铁则：先问再删"
    await rules.harness.skip(7 * DAY)
    await rules.harness.skip(7 * DAY)
    [weekly] = rules.harness.channel.all(RuleList)
    assert [rule.text for rule in weekly.rules] == ["铁则：先问再删"]


async def test_a_scheduled_request_is_no_correction(rules):
    harness = rules.harness
    harness.features.append(schedules.feature({}))
    await harness.restart()
    await rules.say('!schedule "0 * * * *" never use npm')
    harness.host.next_run(runs.ToolCalled("id", "propose_rule", '{"text": "never use npm"}'))
    await harness.skip(3600)
    assert [reply.is_error for reply in harness.host.runs[-1].replies] == [True]
    assert not (rules.root / "errors.jsonl").exists()


async def test_drafts_are_listed_shown_again_and_dropped_by_name(rules):
    assert (await rules.say("!rules drafts")).why == "no_drafts"
    await rules.correct(match="npm")
    assert [rule.id for rule in (await rules.say("!rules drafts")).rules] == ["d1"]
    assert isinstance(await rules.say("!rules d1"), RuleOffered)
    assert await waiting(rules.harness) == ["draft"]
    assert [(await rules.say("!rules d1 remove")).why for _ in range(2)] == ["dropped", "unknown"]
    assert await waiting(rules.harness) == []
