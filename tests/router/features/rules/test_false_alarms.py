"""Lifting a block: "false alarm" in words, and the button that allows the call once."""

from dataclasses import replace

import pytest

from relay.runs import Answered, Approval, ApprovalWanted, Steer, Steered, TurnEnding, Wrote
from router.features.rules.feature import feature
from router.features.rules.library import Library
from router.features.rules.notices import RuleHit, RuleNote
from tests.router.harness import DAY, HOUR, asking

DONE = Answered("done")


@pytest.fixture(autouse=True)
async def no_npm(rules):
    await rules.say("!remember --hard never `npm`")


def calls(rules, *commands):
    return [rules.call("Bash", command=command) for command in commands]


def denials(rules):
    return [bool(r.deny) for r in rules.harness.host.runs[-1].replies if hasattr(r, "deny")]


async def run(rules, words, *steps):
    rules.harness.host.next_run(*steps)
    await rules.say(words)


@pytest.mark.parametrize("words", ["误报", "放行", "这不是错误。", "誤報！", "False Alarm"])
async def test_the_words_count_a_false_alarm_and_let_that_call_through_once(rules, words):
    await rules.task("npm i")
    await run(rules, words, *calls(rules, "npm publish", "npm i", "npm i"), DONE)

    assert "Bash npm i\nIt has not run" in rules.harness.host.texts[-1]
    assert denials(rules) == [True, False, True]
    first = rules.thread.all(RuleHit)[0]
    assert (first.judged, first.actions) == ("veto", ())
    assert rules.thread.last(RuleNote) == RuleNote("allowed_once", "Bash npm i")
    assert (await rules.rule()).false_alarms == 1


async def test_allow_means_the_blocked_call_even_if_the_answer_was_sent_back_after_it(rules):
    await rules.say("!remember --hard --reply 应该可以 别猜")
    await rules.task("npm i", Wrote("应该可以"), TurnEnding("end"))
    await run(rules, "放行", *calls(rules, "npm i"), DONE)

    assert rules.thread.last(RuleNote).why == "allowed_once" and denials(rules) == [False]
    assert [(await rules.rule(name)).false_alarms for name in ("r1", "r2")] == [1, 0]


async def test_a_turn_that_is_still_running_is_told_at_once(rules):
    harness = rules.harness
    await run(rules, "go", *calls(rules, "npm i"))
    await rules.say("放行")
    [steer] = (r for r in harness.host.runs[-1].replies if isinstance(r, Steer))
    assert "npm i" in steer.prompt.text

    await harness.continue_run(Steered(steer.prompt.id), *calls(rules, "npm i", "npm i"), DONE)
    assert denials(rules) == [True, False, True]
    assert len(harness.host.runs) == 1
    assert [bool(card.block) for card in rules.thread.all(RuleHit)] == [False, True]


async def test_with_no_block_just_before_them_the_words_are_a_request(rules):
    await rules.say("误报")
    await rules.task("npm i")
    await rules.say("误报的原因是什么")
    await rules.say("放行")
    await rules.task("npm i")
    await rules.harness.skip(DAY)
    await rules.say("这不是错误")
    await rules.task("npm i")
    await rules.press(RuleHit, "right")
    await rules.say("放行")

    requests = [text for text in rules.harness.host.texts if text != "go"]
    assert requests == ["误报", "误报的原因是什么", "放行", "这不是错误", "放行"]
    assert (await rules.rule()).false_alarms == 0


async def test_words_written_before_the_block_was_shown_do_not_lift_it(rules):
    early = rules.thread.message("放行")
    await rules.task("npm i")
    await rules.harness.receive(early)
    assert rules.harness.host.texts[-1] == "放行"


async def test_only_the_call_that_was_shown_is_allowed_and_only_where_it_was_made(rules):
    await rules.task("npm i", "npm publish")
    [shown] = calls(rules, "npm i")
    await run(rules, "放行", *calls(rules, "npm publish"), replace(shown, cwd="/b"), shown, DONE)
    assert denials(rules) == [True, True, False]


async def test_an_unused_pass_ends_with_the_turn_that_was_told_of_it(rules):
    await rules.task("npm i")
    await rules.say("放行")
    assert (await rules.task("npm i"))[0].deny


async def test_a_call_passes_every_rule_that_blocked_it_but_not_a_newer_one(rules):
    await rules.say("!remember --hard --match publish 发布要我来")
    await rules.task("npm publish")
    await run(rules, "误报", *calls(rules, "npm publish"), DONE)
    assert denials(rules) == [False]
    assert [(await rules.rule(name)).false_alarms for name in ("r1", "r2")] == [1, 1]

    await rules.task("npm ci")
    await rules.say("!remember --hard --match ci$ leave the lock file alone")
    await run(rules, "误报", *calls(rules, "npm ci"), DONE)
    assert denials(rules) == [True]


async def test_the_button_works_once_after_a_restart_and_a_verdict_is_not_counted_twice(rules):
    harness = rules.harness
    await rules.task("npm i")
    allow = rules.thread.last(RuleHit).actions[0]
    await rules.press(RuleHit, "veto")
    assert len(harness.host.runs) == 1

    harness.features = [feature(Library(rules.root))]
    await harness.restart(crash=True, down_for=2 * HOUR)
    harness.host.next_run(*calls(rules, "npm i"), DONE)
    await rules.press(RuleHit, "allow")
    assert denials(rules) == [False]
    assert (await rules.thread.press(allow)).why == "too_late"
    assert (await rules.rule()).false_alarms == 1


async def test_the_words_also_answer_the_question_that_claude_asked_about_the_block(rules):
    await run(rules, "go", *calls(rules, "npm i"), asking("A rule blocks npm. What now?"))
    await run(rules, "误报", *calls(rules, "npm i"), DONE)

    prompt = rules.harness.host.runs[-1].spec.prompt
    assert prompt.text == "误报" and "npm i" in prompt.context[0]
    assert denials(rules) == [False] and await rules.harness.states() == ["done"]


async def test_a_yes_goes_to_an_open_approval_and_not_to_the_block(rules):
    wanted = ApprovalWanted("a", Approval("Bash", "make", "/work"))
    await run(rules, "go", *calls(rules, "npm i"), wanted)
    await rules.say("放行")
    assert await rules.harness.rows("SELECT verdict FROM questions") == [("allow",)]
    assert not rules.thread.last(RuleHit).judged


async def test_an_allowed_call_that_waits_long_for_approval_is_not_blocked_again(rules):
    await rules.task("npm i")
    [call], wanted = calls(rules, "npm i"), ApprovalWanted("a", Approval("Bash", "npm i", "/work"))
    await run(rules, "放行", call, wanted)
    await rules.harness.skip(HOUR)
    await run(rules, "允许", call, wanted, call, DONE)
    assert denials(rules) == [False, True]
