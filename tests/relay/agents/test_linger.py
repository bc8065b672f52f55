"""A finished run's process is kept for its session's next prompt, and for nothing else."""

import asyncio
import shutil
import subprocess
from contextlib import suppress

import psutil
import pytest

from relay import runs
from relay.agents.claude.linger import MOST_IDLE
from relay.workspace import Workspace
from tests import projects
from tests.agent import ask, bash, ours
from tests.relay.agents.test_sandbox import open_iteration
from tests.rig import CLAUDE, until

KEPT = {"linger": 600}
# It answers with its pid, and keeps a transcript as Claude Code does.
PATIENT = """
resumed = [a.removeprefix("--resume=") for a in sys.argv if a.startswith("--resume=")]
session = resumed[0] if resumed else f"session-{os.getpid()}"
os.makedirs(folder := os.path.expanduser("~/.claude/projects/p"), exist_ok=True)
for line in sys.stdin:
    if (message := json.loads(line))["type"] != "user":
        answer = "error" if "refused" in line else "success"
        say(type="control_response", response={"subtype": answer, **message})
        continue
    if "only when new" in line and "turns" in globals():
        sys.exit()
    turns = True
    print(line, end="", file=open(f"{folder}/{session}.jsonl", "a"), flush=True)
    say(type="system", subtype="init", session_id=session, sandbox_enabled=True)
    if "plan" in line:
        say(type="system", subtype="status", permissionMode="plan")
    if "hang" not in line:
        result(str(os.getpid()), is_error="fail" in line)
"""


def agents(site):
    """The pids of this site's living agents."""
    found = set()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "stream-json" in child.cmdline() and child.environ()["HOME"] == str(site.world.home):
                found.add(child.pid)
    return found


def obliging(event):
    match event:
        case runs.PendingToolCall():
            return runs.HookDecision(event.id, "no touching" * event.text.startswith("touch"))
        case runs.TurnEnding():
            return runs.HookDecision(event.id)
        case runs.ToolCalled():
            return runs.ToolResult(event.id, "noted")


async def test_one_process_serves_a_session_until_a_terminal_goes_on_with_it(site):
    spec = KEPT | {"tools": (runs.Tool("note", "Note it", '{"type": "object"}'),), "guarded": True}
    site.agent.on("work", bash("touch x"), ours("note"), "worked")
    site.agent.on("unsure", ask("Which?"))
    spec["session"] = session = (await site.run("one", obliging, **spec)).session
    kept = agents(site)

    worked = await site.run("work", obliging, **spec)
    assert worked.outcome == runs.Answered("worked") and worked.session == session
    assert "no touching" in site.results[0] and "noted" in site.results[1]
    plain = await site.run("two", obliging, **spec)
    assert len(kept) == 1 and agents(site) == kept
    assert len(plain.of(runs.PromptTaken)) == 1
    assert 0 < plain.events[-1].usage.tokens < worked.events[-1].usage.tokens / 2

    transcript = next(site.world.home.glob(f".claude/projects/*/{session}.jsonl"))
    await until(lambda: "echo: two" in transcript.read_text())
    terminal = {"cwd": site.project, "env": site.world.env(), "input": b"from a terminal"}
    await asyncio.to_thread(subprocess.check_output, [CLAUDE, "-p", "-r", session], **terminal)
    await site.run("three", obliging, **spec)
    history = [text.strip() for text in site.agent.turns[-1].history]
    said = ["one", "work", "two", "from a terminal", "three"]
    assert [text for text in history if text in said] == said
    assert len(agents(site)) == 1 and agents(site) != kept

    kept = agents(site)
    assert isinstance((await site.run("unsure", obliging, **spec)).outcome, runs.Asked)
    assert (await site.run("SQLite", obliging, **spec)).outcome == runs.Answered("echo: SQLite")
    assert agents(site) == kept


async def test_whatever_the_launch_depended_on_ends_the_process_by_changing(site):
    await site.fake(PATIENT)
    spec = KEPT | {"session": "s"}

    async def is_replaced(prompt="go", **changes):
        spec.update(changes)
        before = agents(site)
        pid = int((await site.run(prompt, **spec)).outcome.text)
        assert agents(site) == {pid}
        return pid not in before

    assert await is_replaced()
    assert not await is_replaced()
    assert await is_replaced(system="a new rule")
    assert await is_replaced(provider=runs.Provider(model="other"))
    assert await is_replaced(provider=runs.Provider("other", site.world.model.url))
    assert await is_replaced(mode="manual")
    assert await is_replaced(allowed=("Bash",))
    assert await is_replaced(session="another")
    (site.project / "CLAUDE.md").write_text("Be brief.")
    assert await is_replaced()
    shutil.rmtree(site.project)
    site.project.mkdir()
    (site.project / "CLAUDE.md").touch()
    assert await is_replaced()
    assert not await is_replaced()
    assert await is_replaced(resume_at="an-earlier-turn")
    assert await is_replaced(session=None, resume_at="")


async def test_a_kept_process_has_neither_older_file_limits_nor_an_older_project_config(site):
    await site.fake(PATIENT)
    checkout, workspace = site.project, await open_iteration(site)
    site.project = workspace.workdir

    async def process():
        config = await site.host.copy_project_config(workspace, True)
        confined = {"sandbox": runs.Sandbox(workspace), "project_config": config}
        return (await site.run("go", session="s", **confined, **KEPT)).outcome.text

    first = await process()
    assert await process() == first
    projects.write(site.world.home, {".aws/credentials": "to be hidden"})
    assert (second := await process()) != first
    projects.write(checkout, {".claude/settings.json": '{"permissions": {"deny": ["Bash"]}}'})
    assert await process() != second


@pytest.mark.parametrize("ending", ["fail", "plan", "/model other", "stop", "off"])
async def test_only_a_plain_answer_leaves_a_process(site, ending):
    await site.fake(PATIENT)
    await site.run("go", session="s", **KEPT)
    if ending == "stop":
        async with site.host.run(site.spec("hang", session="s", **KEPT)) as run:
            await anext(aiter(run))
    else:
        prompt = runs.Prompt(ending, is_slash_command=ending.startswith("/"))
        await site.run(prompt, session="s", linger=0 if ending == "off" else 600)
    await until(lambda: not agents(site))


async def test_a_kept_process_that_dies_costs_nothing(site):
    await site.fake(PATIENT)
    psutil.Process(int((await site.run("go", session="s", **KEPT)).outcome.text)).kill()
    for prompt in ("after its death", "only when new"):
        assert isinstance((await site.run(prompt, session="s", **KEPT)).outcome, runs.Answered)
        assert (site.world.home / ".claude/projects/p/s.jsonl").read_text().count(prompt) == 1


async def test_processes_go_with_the_cap_the_worktree_the_time_and_the_host(site):
    await site.fake(PATIENT)
    pids = []
    for n in range(MOST_IDLE + 1):
        site.project = site.world.work / f"tree{n}"
        site.project.mkdir()
        pids.append(int((await site.run("go", **KEPT)).outcome.text))
    await until(lambda: agents(site) == set(pids[1:]))

    await site.host.close_workspace(Workspace(*[str(site.project)] * 3))
    assert agents(site) == set(pids[1:-1])
    await site.run("go", linger=0.05)
    await until(lambda: agents(site) == set(pids[1:-1]))
    await site.close()
    assert not agents(site)


async def test_a_process_that_is_killed_in_a_turn_is_reported_as_killed(site):
    await site.fake(PATIENT.replace('"hang" not in line', "os.kill(os.getpid(), 9)"))

    assert (await site.run("go")).outcome.cause == "killed"
