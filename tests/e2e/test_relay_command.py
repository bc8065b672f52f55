"""`hermes-router relay`, as a script sees it."""

import json
import signal
import subprocess

import pytest

from tests.agent import ask, bash, said
from tests.rig import CLAUDE, HttpError, Reply, tool_use, until

EXITS = {"done": 0, "question": 10, "quota": 75, "failed": 1}
FIVE_HOURS = "You've reached your 5-hour usage limit"


@pytest.fixture
def relay(user):
    user.env["PATH"] = f"{CLAUDE.parent}:{user.world.env()['PATH']}"

    async def relay(status, stdin, *arguments, after=None, **how):
        resume = [f"resume:{after['session_id']}"] if after else []
        done = await user.shell("relay", *arguments, *resume, stdin=stdin, **how)
        assert done.stderr == ""
        report = json.loads(done.stdout)
        assert report.keys() == {"status", "session_id", "text", "questions"}
        assert (report["status"], done.returncode) == (status, EXITS[status]), report
        return report

    return relay


async def test_a_request_a_question_and_an_approval_that_runs_once_with_no_config(user, relay):
    request, command = "/clear @README.md\r\n登录 😀\r\n", "sh -c 'echo ran >> log'"
    user.agent.on("/clear", ask("Which store?"))
    user.agent.on("Redis", bash(command))
    user.agent.on("yes", bash(command), bash(command))

    asked = await relay("question", request, "--cwd", user.project, cwd=user.world.home)
    assert said(user.agent.turns[0]) == [request]
    (question,) = asked["questions"]
    assert question["question"] == "Which store?" and question["options"][1]["label"] == "SQLite"

    wanted = await relay("question", "Redis", after=asked)
    assert wanted["questions"][0]["question"] == command and not (user.project / "log").exists()
    again = await relay("question", "yes\n", after=wanted)
    done = await relay("done", "not twice", after=again)
    assert (done["text"], done["session_id"]) == ("echo: not twice", asked["session_id"])
    assert "the user refused" in said(user.agent.turns[-1])[1]
    assert (user.project / "log").read_text() == "ran\n"


async def test_plan_mode_outlasts_a_question(user, relay):
    user.agent.on("plan", tool_use("EnterPlanMode"), ask("Which store?"))
    edit = tool_use("Write", file_path=str(user.project / "made"), content="x")
    user.agent.on("Redis", edit, "edited")
    await relay("question", "Redis", after=await relay("question", "plan"))
    assert not (user.project / "made").exists()


async def test_a_quota_exits_75_and_any_other_refusal_1_with_the_key_masked(user, relay):
    user.agent.on("work", bash("ls"), lambda _: out_of_quota())

    def out_of_quota():
        user.agent.outage = HttpError.of(429, "rate_limit_error", FIVE_HOURS, {"retry-after": "50"})
        return user.agent.outage

    report = await relay("quota", "work")
    assert report["text"] == FIVE_HOURS and report["session_id"]

    key = user.world.env()["ANTHROPIC_API_KEY"]
    user.agent.outage = HttpError.of(401, "authentication_error", f"No such key: {key}")
    report = await relay("failed", "work")
    assert "No such key" in report["text"] and key not in report["text"]
    assert report["session_id"] is None and len(user.agent.turns) == 2


async def test_a_signal_ends_the_run_and_leaves_its_session_to_resume(user, relay):
    user.agent.on("work", bash("ls"), Reply([], stall_after=0))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    env = user.world.env(user.env)
    with subprocess.Popen([user.program, "relay"], cwd=user.project, env=env, **pipes) as process:
        process.stdin.write(b"work")
        process.stdin.close()
        await until(lambda: len(user.agent.turns) == 2, 60)
        process.send_signal(signal.SIGTERM)
        report = json.load(process.stdout)
    assert (process.returncode, report["status"]) == (1, "failed")
    assert list(user.world.home.glob(f".claude/projects/*/{report['session_id']}.jsonl"))


BAD_INPUT = {
    "is empty": (" \r\n", []),
    "not UTF-8": ("登录".encode("gbk"), []),
    "NUL bytes": ("work".encode("utf-16-le"), []),
    "over 1 MB": ("x" * 1_100_000, []),
    "36 characters": ("work", ["resume:1234"]),
    "not a directory": ("work", ["--cwd", "absent"]),
}


@pytest.mark.parametrize("told", BAD_INPUT)
async def test_bad_input_is_explained_and_reaches_no_model(user, relay, told):
    stdin, arguments = BAD_INPUT[told]
    assert told in (await relay("failed", stdin, *arguments))["text"]
    assert not user.world.model.requests
