"""Questions and approvals."""

from dataclasses import replace

import pytest

from relay import runs
from router.model.messages import Action
from router.model.notices import ApprovalAsked, Progress, QuestionAsked
from router.model.surface import AwayError
from router.store import schema
from tests.router.harness import COMMAND, HOUR, MINUTE, asking

DONE = runs.Answered("done")
WANTED = runs.ApprovalWanted("call", COMMAND)
PLAN = runs.Approval("ExitPlanMode", "1. Do it", "/work", is_plan=True)


async def test_a_click_after_a_restart_resumes_the_session_once(harness, host, thread):
    host.next_run(asking("Which?"))
    assert await thread.ask("go") == ["BindingReceipt.new", "QuestionAsked"]
    await harness.restart(crash=True, down_for=20 * HOUR)
    asked = thread.last(QuestionAsked)
    assert await thread.choose(asked, 1) is None
    assert (await thread.choose(asked, 0)).why == "answered_already"
    assert (host.texts, host.runs[1].spec.session) == (["go", "B"], host.runs[0].session)
    assert (thread.unread(), thread.last(QuestionAsked).answer) == (["Answer"], "B")


async def test_several_questions_wait_for_all_their_answers(harness, host, thread):
    host.next_run(asking("Which?", "Why?", multi_select=True))
    await thread.say("go")
    which, why = thread.all(QuestionAsked)
    assert [post.pinged for post in thread.posts] == [None, 7, None]
    await thread.choose(which, 0, 2)
    assert (await thread.choose(which, 1)).why == "answered_already"
    assert (await thread.choose(why, text=" ")).why == "empty"
    await thread.choose(why, text="because")
    assert host.texts == ["go", "Which?\n→ A, C\n\nWhy?\n→ because"]


async def test_one_typed_reply_answers_all_that_is_open_verbatim(harness, host, thread):
    host.next_run(asking("Which?", "Why?", "When?"))
    await thread.say("go")
    await thread.choose(thread.all(QuestionAsked)[0], 0)
    await thread.say(" 继续\r\n都行 ")
    assert host.texts == ["go", " 继续\r\n都行 "]
    assert "Which?\n→ A" in host.runs[1].spec.prompt.context[0]
    assert None not in [asked.answer for asked in thread.all(QuestionAsked)]


async def test_only_a_plain_message_sent_after_the_question_answers_it(harness, host, thread):
    host.next_run()
    await thread.say("go")
    early = thread.message("early")
    await harness.continue_run(asking("Which?"))
    await harness.receive(early)
    await thread.say("!send later")
    await thread.say("status")
    assert host.texts == ["go"]
    await thread.say("the answer")
    assert host.texts == ["go", "the answer", "early", "later"]


async def test_a_question_whose_delivery_is_in_doubt_is_answered_only_if_it_landed(
    harness, host, thread
):
    await thread.say("hello")
    host.next_run(asking("Which?"))
    harness.surface.lost_replies = 1
    await thread.say("go")
    host.next_run(asking("Why?"))
    harness.surface.faults[thread.id] = AwayError()
    await thread.say("B")
    del harness.surface.faults[thread.id]
    await harness.router.receive(thread.message("unaware"))
    await harness.wait(MINUTE)
    assert (host.texts, await harness.states()) == (
        ["hello", "go", "B"],
        ["done", "waiting", "queued"],
    )


async def test_an_answer_waits_for_the_asking_process_to_leave(harness, host, thread):
    host.next_run()
    await thread.say("go")
    host.runs[0].may_exit.clear()
    await harness.continue_run(asking("Which?"))
    await thread.say("B")
    assert host.texts == ["go"]
    host.runs[0].may_exit.set()
    await harness.until_idle()
    assert (host.texts, await harness.states()) == (["go", "B"], ["done"])


async def test_a_question_with_nothing_in_it_fails_and_frees_the_thread(host, thread):
    host.next_run(runs.Asked((), "Let me ask."))
    assert await thread.ask("go") == ["BindingReceipt.new", "TaskFailed.error"]
    assert await thread.ask("again") == ["Answer"]


async def test_stop_closes_an_open_question(harness, host, thread):
    host.next_run(asking("Which?"))
    await thread.say("go")
    await thread.say("stop")
    assert thread.last(QuestionAsked).answer == ""
    assert (await thread.choose(thread.last(QuestionAsked), 0)).why == "too_late"
    await thread.say("new")
    assert await harness.states() == ["stopped", "done"]


async def test_a_question_follows_its_iteration_into_another_thread(harness, host, thread):
    host.next_run(asking("Which?"))
    await thread.say("go")
    assert await (other := harness.thread("x")).ask("继续login") == [
        "BindingReceipt.resumed",
        "QuestionAsked",
    ]
    assert await other.ask("B") == ["Answer"]
    assert thread.last(QuestionAsked).answer == other.last(QuestionAsked).answer == "B"


async def test_a_button_that_does_not_fit_does_nothing(harness, host, thread):
    host.next_run(asking("Which?"))
    await thread.say("go")
    question = thread.last(QuestionAsked).question
    strays = [Action(verb, 99) for verb in ("choose", "stop", "withdraw", "retry", "promote", "x")]
    for action in [*strays, Action("choose", question, 1), Action("allow", question)]:
        assert (await thread.press(action, 0)).why == "too_late"
    assert (await thread.press(Action("choose", question), 3)).why == "too_late"
    assert (await harness.channel.press(Action("promote", 1))).why == "too_late"
    assert await harness.states() == ["waiting"]


async def test_a_button_from_before_a_restore_approves_nothing_new(harness, host, thread, tmp_path):
    await thread.say("hello")
    schema.copy(harness.database, tmp_path / "backup")
    host.next_run(WANTED)
    await thread.say("one")
    allow = thread.last(ApprovalAsked).actions[0]
    await harness.stop()
    (tmp_path / "backup").replace(harness.database)
    harness.clock.set(harness.clock.now() + MINUTE)
    await harness.start()
    host.next_run(runs.ApprovalWanted("call", replace(COMMAND, detail="rm -r src")))
    await thread.say("two")
    assert ((await thread.press(allow)).why, host.runs[-1].replies) == ("too_late", [])


async def test_a_quick_verdict_goes_to_the_waiting_process(harness, host, thread):
    host.next_run()
    await thread.say("go")
    yes = ("好", "可以。", "同意", "繼續", "OK", "Yes!", "允許")
    for text in (*yes, "好像不对"):
        await harness.continue_run(WANTED)
        await thread.say(text)
    await harness.continue_run(WANTED)
    await thread.press(thread.last(ApprovalAsked).actions[-1])
    *allowed, in_words, by_button = host.runs[0].replies
    assert allowed == [runs.Allow("call")] * len(yes)
    assert in_words.reason.startswith("好像不对") and isinstance(by_button, runs.Refuse)
    await harness.continue_run(DONE)
    assert (host.texts, await harness.states()) == (["go"], ["done"])


async def test_always_is_kept_for_that_project_alone(harness, host, thread):
    host.next_run(WANTED, DONE)
    await thread.say("go")
    await thread.say("总是允许")
    await harness.restart()
    await harness.thread("other").say("go")
    await harness.channel.say("bind project blog")
    await harness.thread("third").say("go")
    assert host.runs[0].replies == [runs.Allow("call", always=True)]
    assert ["Bash(rm *)" in run.spec.allowed for run in host.runs] == [False, True, False]


async def test_a_late_approval_allows_that_very_call_once(harness, host, thread):
    host.next_run(WANTED)
    await thread.say("go")
    await harness.skip(5 * MINUTE)
    assert (host.runs[0].replies, host.alive) == ([runs.Postpone("call")], [])
    host.next_run(WANTED)
    await thread.press(thread.last(ApprovalAsked).actions[0])
    assert COMMAND.detail in host.runs[1].spec.prompt.context[0]
    assert host.runs[1].replies == [runs.Allow("call")]
    host.next_run(WANTED)
    await harness.restart(crash=True)
    assert (host.runs[2].replies, len(thread.all(ApprovalAsked))) == ([], 2)


async def test_a_late_approval_does_not_cover_another_call(harness, host, thread):
    host.next_run(WANTED)
    await thread.say("go")
    await harness.restart()
    host.next_run(runs.ApprovalWanted("call", replace(COMMAND, cwd="/")))
    assert await thread.ask("ok") == ["ApprovalAsked"]
    assert host.runs[1].replies == []


@pytest.mark.parametrize("delay", [0, HOUR])
async def test_files_sent_with_a_verdict_reach_the_model(harness, host, thread, delay):
    host.next_run(WANTED)
    await thread.say("go")
    await harness.skip(delay)
    host.next_run(WANTED, DONE)
    await thread.say("ok", attachments=(harness.attachment("shot.png"),))
    assert host.runs[1].spec.prompt.files[0].endswith("/shot.png")
    assert [run.replies for run in host.runs] == [[runs.Postpone("call")], [runs.Allow("call")]]


async def test_a_waiting_approval_holds_no_slot_and_needs_one_to_continue(harness, host, thread):
    await harness.restart(claude={"max_parallel": 1})
    host.next_run(WANTED)
    await thread.say("go")
    host.next_run()
    await harness.thread("other").say("other")
    await thread.say("ok")
    assert host.runs[0].replies == []
    await harness.continue_run(DONE)
    assert host.runs[0].replies == [runs.Allow("call")]


async def test_the_stop_button_ends_a_process_that_is_held_for_an_approval(harness, host, thread):
    host.next_run()
    await thread.say("go")
    await harness.wait(10)
    await harness.continue_run(WANTED)
    allow = thread.last(ApprovalAsked).actions[0]
    await thread.press(*thread.last(Progress).actions)
    assert (await thread.press(allow)).why == "too_late"
    assert (host.alive, host.runs[0].replies, await harness.states()) == ([], [], ["stopped"])


async def test_plan_mode_lasts_until_a_plan_is_approved(harness, host, thread):
    await harness.restart(claude={"permission_mode": "plan"})
    host.unscripted = lambda _: [runs.ApprovalWanted("plan", PLAN)]
    for text in ("go", "smaller steps", "always"):
        await thread.say(text)
        await harness.skip(HOUR)
    assert [run.spec.mode for run in host.runs] == ["plan", "plan", "acceptEdits"]
    assert [asked.verdict for asked in thread.all(ApprovalAsked)] == ["refuse", "allow", None]
