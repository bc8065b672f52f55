"""What Claude writes for the user arrives once and in order, however its turn goes on or ends."""

import json
import sys

import pytest

from tests.agent import ask, bash, ours
from tests.rig import CLAUDE, HttpError, Reply, text, tool_use, until

FOUND = "Two causes:\n- the key omits the tenant\n- the retry charges twice"
FOUND_ZH = "登录失败的原因是会话过期后没有刷新令牌，另外重试逻辑会重复扣款，建议先修复第二个问题。"
NEEDS_APPROVAL = "sh -c 'echo ran >> log'"
SILENCE = Reply([text("never")], stall_after=1)


def todo():
    return tool_use("TodoWrite", todos=[{"content": "a", "status": "pending", "activeForm": "a"}])


def writes(words, call=todo, **how):
    return lambda _: Reply([text(words), call()], **how)


def in_turn(*replies):
    """A step that gives each reply once, and then the last one for ever."""
    left = list(replies)
    return lambda _: left.pop(0) if left[1:] else left[0]


async def start(user, **settings):
    await user.start(**{"language": "en"} | settings)
    return user.thread()


def posted(user, thread):
    """Without the receipt."""
    return user.shown(thread)[1:]


def answer(message):
    return message.content.removesuffix(f"\n-# <@{message.pinged[0].id}>")


async def test_findings_before_a_tool_call_are_in_the_one_answer_and_narration_is_not(user):
    def deliver():
        return ours("deliver", tier="T1", summary="none")

    def subagent():
        return tool_use("Agent", description="look", prompt="sub", run_in_background=False)

    cut_off = Reply([text(FOUND), todo()], chunk_size=20, chunk_delay=0.02, cut_after=8)
    aborted = Reply([text(f"Draft:\n{FOUND}")], chunk_size=10, chunk_delay=0.02, cut_after=5)
    turns = {
        "above": (
            (writes("Let me look."), writes(FOUND), writes(FOUND_ZH, deliver), "See above."),
            f"{FOUND}\n\n{FOUND_ZH}\n\nSee above.",
        ),
        "one line": ((writes("It is line 42."), "See above."), "It is line 42.\n\nSee above."),
        "repeated": ((writes(FOUND), f"{FOUND}\n\nFixed."), f"{FOUND}\n\nFixed."),
        "empty": ((writes(FOUND), Reply([])), FOUND),
        "delegate": ((writes("Asking a subagent.", subagent), "Mine."), "Mine."),
        "aborted": ((in_turn(aborted, FOUND),), FOUND),
        "cut off": ((in_turn(cut_off, "The rest."),), f"{FOUND}\n\nThe rest."),
    }
    user.agent.on("sub", writes("For the main agent:\nonly"), "Its\nreport")
    thread = await start(user)
    for request, (steps, expected) in turns.items():
        user.agent.on(request, *steps)
        assert answer(await user.say(thread, request, expected[-5:])) == expected
    assert len(posted(user, thread)) == len(turns)

    body = user.agent.turns[0].body
    added = json.dumps([body["system"], body["tools"]]).replace("share/hermes-router", "")
    assert "hermes" not in added.replace("share-hermes-router", "").lower()


async def test_a_session_may_still_call_our_tools_by_their_old_names(user):
    user.agent.on("work", tool_use("mcp__hermes__send_file", path="README.md"), "Sent.")
    thread = await start(user)
    await user.say(thread, "work", "Sent.")
    assert any(message.attachments for message in user.discord.bot_messages(thread))


async def test_narration_is_in_the_status_message_and_stop_posts_the_findings(user):
    user.agent.on("work", writes(FOUND), writes("Now the tests."), SILENCE)
    thread = await start(user, status_after="100ms")
    status = await user.say(thread, "work", "Now the tests.")
    assert "Working" in status.content
    await user.say(thread, "stop", "Requests cancelled")
    assert posted(user, thread)[-2] == FOUND


@pytest.mark.parametrize("hold", ["5m", "100ms"])
async def test_findings_come_before_a_question_and_an_approval_and_not_again(user, hold):
    def call(description):
        return tool_use("Bash", command=NEEDS_APPROVAL, description=description)

    user.agent.on("work", writes(FOUND), writes("One fork.", lambda: ask("Which store?")))
    user.agent.on("Redis", writes(FOUND_ZH, lambda: call("Append *a* line")), FOUND_ZH)
    user.agent.on("行", call("Worded otherwise"), FOUND_ZH)
    thread = await start(user, claude={"approval_hold": hold})
    asked = await user.say(thread, "work", "Which store?")
    assert f"{FOUND}\n\nOne fork." in asked.content

    card = await user.say(thread, "Redis", "🔐")
    assert r"Append \*a\* line" in card.content and posted(user, thread)[-2] == FOUND_ZH
    if hold == "100ms":
        await until(lambda: "run ends: Postponed" in user.log(), 60)
    done = await user.say(thread, "行", "answer is above")
    assert done.pinged and len(posted(user, thread)) == 4
    assert (user.worktrees()[0] / "log").read_text() == "ran\n"


async def test_a_plan_written_as_text_is_on_its_card_alone(user):
    plan = "Plan:\n1. Add the table\n2. Add the API"
    user.agent.on("work", writes(FOUND), writes(plan), tool_use("ExitPlanMode"), "Built.")
    thread = await start(user, claude={"permission_mode": "plan"})
    card = await user.say(thread, "work", "📋")
    await user.say(thread, "👍🏽", "Built.")
    assert plan in card.content and posted(user, thread)[0] == FOUND
    assert "".join(posted(user, thread)).count("Add the table") == 1


async def test_an_answer_is_kept_when_the_projects_stop_hook_sends_claude_back(user):
    hook = "[ -e .sent ] || { touch .sent; echo 'Run the tests' >&2; exit 2; }"
    settings = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": hook}]}]}}
    (user.project / ".claude").mkdir()
    (user.project / ".claude/settings.json").write_text(json.dumps(settings))
    user.commit("Add a hook")
    user.agent.on("", in_turn("It is 42.", Reply([text("Running them."), todo()]), "They pass."))
    thread = await start(user)
    assert answer(await user.say(thread, "work", "They pass.")) == "It is 42.\n\nThey pass."


async def test_one_line_in_reply_to_a_steer_is_part_of_the_answer(user):
    def wait():
        return bash("until [ -e go ]; do sleep 0.1; done")

    def after_the_wait(request):
        steered = "which port" in json.dumps(request.body["messages"])
        return writes("Port 8080.")(request) if steered else Reply([wait()])

    replies = iter([writes(FOUND, wait), after_the_wait, lambda _: "Finished."])
    user.agent.on("", lambda request: next(replies)(request))
    thread = await start(user, claude={"allowed_tools": ["Bash"]})
    user.discord.say(thread, "work")
    await until(lambda: user.agent.turns, 60)
    user.discord.say(thread, "!steer which port?")
    await user.say(thread, "!queue", "")
    (user.worktrees()[0] / "go").touch()
    assert answer(await user.sees(thread, "Finished.")) == f"{FOUND}\n\nPort 8080.\n\nFinished."


@pytest.mark.parametrize("fault", ["quota", "stall", "crash"])
async def test_findings_outlast_an_interruption(user, fault):
    quota = HttpError.of(403, "access_terminated_error", "You've reached your 5-hour usage limit")
    user.agent.on("work", writes(FOUND), in_turn(quota if fault == "quota" else SILENCE, "Done."))
    stall_after = "3s" if fault == "stall" else "3m"
    backoff = {"first": "1s", "max": "2s"}
    thread = await start(
        user, backoff=backoff, status_after="100ms", claude={"stall_after": stall_after}
    )
    user.discord.say(thread, "work")
    if fault == "crash":
        await until(lambda: user.agent.turns[1:], 60)
        await user.bot.restart()
    await user.sees(thread, "Done.")
    everything = "\n".join(posted(user, thread))
    assert everything.count(FOUND) == 1 and everything.index(FOUND) < everything.index("Done.")


async def test_findings_come_before_the_failure(user):
    user.agent.on("work", writes(FOUND), SILENCE)
    thread = await start(user)
    user.discord.say(thread, "work")
    await until(lambda: user.agent.turns[1:], 60)
    [claude] = user.children("--verbose")
    claude.kill()
    await user.sees(thread, "Claude Code was ended")
    assert posted(user, thread)[0] == FOUND


async def test_the_relay_command_gives_the_whole_answer(user):
    user.env["PATH"] = f"{CLAUDE.parent}:{user.world.env()['PATH']}"
    user.agent.on("work", writes("Let me look."), writes(FOUND), "See above.")
    user.agent.on("run", writes(FOUND, lambda: bash(NEEDS_APPROVAL)))
    done, asked = [json.loads((await user.shell("relay", stdin=s)).stdout) for s in ("work", "run")]
    assert done["text"] == f"{FOUND}\n\nSee above."
    assert asked["text"] == f"{FOUND}\n\nClaude asks for permission to use Bash."


async def test_an_mcp_server_that_fails_at_once_or_later_is_told_once(user):
    gate = user.world.root / "fail-now"
    wait = f"import os, time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.05)"
    servers = {
        "db": {"command": str(user.world.root / "missing")},
        "slow": {"command": sys.executable, "args": ["-c", wait]},
    }
    (user.project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    user.commit("Add servers")

    def work_until_told(_):
        gate.touch()
        return "Finished." if "`slow`" in user.transcript() else todo()

    user.agent.on("work", work_until_told)
    thread = await start(user)
    await user.say(thread, "work", "Finished.")
    await user.bot.restart()
    await user.say(user.thread("other"), "hello")
    assert [user.transcript().count(f"`{name}`") for name in servers] == [1, 1]
