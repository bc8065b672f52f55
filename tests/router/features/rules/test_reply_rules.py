"""Rules about what Claude says."""

import pytest

from relay.runs import Answered, Narrated, TurnEnding, Wrote
from router.features.rules import options
from router.features.rules.feature import feature
from router.features.rules.library import Library
from router.features.rules.notices import RuleHit, RuleOffered
from router.model.notices import Answer

END = TurnEnding("end")
HARD = "!remember --hard --reply 应该可以 --fix 先运行再下结论 没验证过就别下结论"


@pytest.mark.parametrize(
    ("typed", "pattern", "text"),
    [
        ("--reply 应该可以 别猜", "应该可以", "别猜"),
        ("—reply “should work” run `pytest` first", "should work", "run `pytest` first"),
        ("--reply --hard --match '应该|大概' 别猜", "应该|大概", "别猜"),
        ("--reply 别说 `应该可以`", "应该可以", "别说 `应该可以`"),
        ("--reply 应该可以 先跑 `pytest`", "应该可以", "先跑 `pytest`"),
        ('--reply ""', None, ""),
    ],
)
def test_the_pattern_follows_the_flag_or_is_given_as_any_other_is(typed, pattern, text):
    given = options.read(typed, 0)
    assert (given.fields["reply"], given.fields.get("match"), given.text) == (pattern, None, text)


async def test_a_missing_or_bad_pattern_is_refused(rules):
    assert (await rules.say("!remember --reply --hard 别猜")).why == "bad_flag"
    assert (await rules.say("!remember --reply '(' 别猜")).detail.startswith("reply: ")


async def test_a_hard_rule_sends_claude_back_and_the_user_gets_both_answers(rules):
    await rules.say(HARD)
    first, second = await rules.task(Wrote("改了，应该可以了"), END, Wrote("跑过了，通过"), END)

    assert "先运行再下结论" in first.deny and not second.deny
    assert rules.thread.last(Answer).text.startswith("改了，应该可以了\n\n跑过了，通过")
    [card] = rules.thread.all(RuleHit)
    assert (card.why, card.tool_call) == ("reply_hard", "应该可以了")


async def test_claude_is_sent_back_twice_at_most_for_all_rules_together(rules):
    await rules.say(HARD)
    await rules.say("!remember --hard --require pytest run the tests")
    replies = await rules.task("touch a", *[Wrote("应该可以"), END] * 3)

    assert [bool(reply.deny) for reply in replies] == [False, True, True, False]
    assert "pytest" in replies[1].deny and "先运行" in replies[1].deny
    shown = [(card.rule, card.why) for card in rules.thread.all(RuleHit)]
    assert shown == [("r1", "reply_hard"), ("r2", "unmet"), ("r1", "unmet")]


async def test_a_passage_from_earlier_in_the_turn_counts_but_a_call_or_a_status_does_not(rules):
    await rules.say(HARD)
    replies = await rules.task("echo 应该可以", Narrated("应该可以"), Wrote("好了"), END)
    assert not any(reply.deny for reply in replies)
    assert (await rules.task(Wrote("应该可以"), "ls", Wrote("见上"), END))[-1].deny


async def test_a_soft_rule_is_shown_a_monitor_counts_and_neither_sends_claude_back(rules):
    await rules.say("!remember --lazy --reply maybe be sure")
    await rules.say("!monitor --reply sorry no apologies")
    rules.write("rules/ban/b.md", "---\nlevel: hard\nreply: maybe\nproject: blog\n---\nno")
    replies = await rules.task("touch a", Wrote("sorry, maybe"), END)

    assert not any(reply.deny for reply in replies)
    assert [card.why for card in rules.thread.all(RuleHit)] == ["reply_soft"]
    assert [(await rules.rule(name)).hits for name in ("r1", "r2", "b")] == [1, 1, 0]


async def test_what_was_checked_before_a_crash_is_not_held_against_claude_again(rules):
    harness = rules.harness
    await rules.say(HARD)
    harness.host.next_run(Wrote("应该可以"), END)
    await rules.say("go")

    harness.host.next_run(Wrote("通过"), END, Answered("通过"))
    harness.features = [feature(Library(rules.root))]
    await harness.restart(crash=True)
    assert not harness.host.runs[-1].replies[0].deny
    assert rules.thread.last(Answer).text == "应该可以\n\n通过"


async def test_a_false_alarm_ends_the_sending_back_and_costs_no_request(rules):
    harness = rules.harness
    await rules.say(HARD)
    harness.host.next_run(Wrote("应该可以"), END)
    await rules.say("go")
    assert (await rules.say("误报")).why == "false_alarm"

    await harness.continue_run(Wrote("确实应该可以"), END, Answered("确实应该可以"))
    assert [bool(reply.deny) for reply in harness.host.runs[-1].replies] == [True, False]
    assert await harness.states() == ["done"] and (await rules.rule()).false_alarms == 1


async def test_claude_can_propose_one_and_merging_keeps_both_patterns(rules):
    await rules.say(HARD)
    await rules.correct("没验证过就别下结论", reply="大概没问题")
    await rules.press(RuleOffered, "merge")
    for words in ("应该可以", "大概没问题"):
        assert (await rules.task(Wrote(words), END))[0].deny
