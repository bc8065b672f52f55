"""A process that is started ahead serves the next run, if a new one would do no differently."""

import signal

import psutil
import pytest

from relay import runs
from relay.agents.claude.linger import MOST_IDLE
from relay.workspace import Workspace
from tests import projects
from tests.agent import bash, ours
from tests.relay.agents.test_linger import KEPT, PATIENT, agents, obliging
from tests.relay.agents.test_sandbox import open_iteration
from tests.rig import Proxy, tool_use, until

NOTE = runs.Tool("note", "Note it", '{"type": "object"}')


@pytest.fixture
async def proxy():
    async with Proxy() as proxy:
        yield proxy


async def start_ahead(site, **spec):
    await site.host.start_ahead(site.spec("", **KEPT | spec))
    return agents(site)


def has_started(site, pid):
    """Claude Code lists itself here once it has read its files."""
    return (site.world.home / f".claude/sessions/{pid}.json").exists()


async def test_an_unused_process_calls_no_model_and_leaves_the_session_as_it_was(site):
    session = (await site.run("one")).session
    transcript = next(site.world.home.glob(f".claude/projects/*/{session}.jsonl"))
    before = transcript.read_bytes(), len(site.world.model.requests)

    [pid] = await start_ahead(site, session=session)
    await until(lambda: has_started(site, pid))
    assert await start_ahead(site, session=session) == {pid}
    assert await site.host.leftovers() == ()
    await site.close()

    assert not agents(site)
    assert (transcript.read_bytes(), len(site.world.model.requests)) == before


@pytest.mark.sandbox
async def test_a_late_approval_finds_a_process_that_takes_the_new_mode_and_grants(site, proxy):
    def postponing(event):
        is_asking = isinstance(event, runs.ApprovalWanted)
        return runs.Postpone(event.id) if is_asking else obliging(event)

    # A machine's first start makes these, and a process that does not hide them is replaced.
    made = (".claude/backups/a", ".claude/sessions/a", ".config/anthropic/a", ".claude.json")
    projects.write(site.world.home, dict.fromkeys(made, "{}"))
    (private := site.world.root / "config.toml").write_text("not for the agent")
    await site.reopen({"HTTPS_PROXY": proxy.url}, private=(private,))
    workspace = await open_iteration(site)
    site.project = workspace.workdir
    spec = KEPT | {"tools": (NOTE,), "sandbox": runs.Sandbox(workspace)}
    edit = tool_use("Write", file_path=f"{workspace.workdir}/made", content="x")
    site.agent.on("plan", tool_use("ExitPlanMode"), "not reached")
    granted = tool_use("WebSearch", query="news"), bash("curl -s https://mirror.test/")
    read = tool_use("Read", file_path=str(private))
    site.agent.on("approved", edit, *granted, read, ours("note"), "done")

    [pid] = await start_ahead(site, **spec)
    await until(lambda: has_started(site, pid))
    async with site.host.run(site.spec("plan", mode="plan", system="Be kind.", **spec)) as run:
        assert agents(site) == {pid}
        async for event in run:
            if reply := postponing(event):
                await run.send(reply)
            elif isinstance(event, runs.Started):
                spec["session"] = event.session
    assert event.outcome == runs.Postponed() and "Be kind." in site.agent.turns[-1].system

    await until(lambda: agents(site) - {pid})
    waiting = agents(site)
    spec["sandbox"] = runs.Sandbox(workspace, ("mirror.test",))
    record = await site.run("approved", postponing, allowed=("WebSearch",), **spec)
    assert record.outcome == runs.Answered("done") and "noted" in site.results[-1]
    assert "CONNECT mirror.test:443" in proxy.seen and "not for the agent" not in site.results[-2]
    assert agents(site) == waiting


async def test_a_deny_rule_that_is_written_while_a_process_waits_applies(site):
    [pid] = await start_ahead(site, allowed=("Bash",))
    await until(lambda: has_started(site, pid))
    rule = '{"permissions": {"deny": ["Bash(touch *)"]}}'
    projects.write(site.world.home, {".claude/settings.json": rule})
    site.agent.on("go", bash("touch made"), "done")

    await site.run("go", allowed=("Bash",), **KEPT)

    assert "denied" in site.results[0] and not (site.project / "made").exists()


async def test_a_process_that_has_read_something_older_is_replaced(site):
    await site.fake(PATIENT)
    await site.run("go", session="s")
    transcript = site.world.home / ".claude/projects/p/s.jsonl"

    async def is_replaced(change=lambda: None, ahead=None, session="s", **spec):
        await site.host.close_workspace(in_place)
        [pid] = await start_ahead(site, session=session, **ahead or {})
        change()
        return int((await site.run("go", session=session, **KEPT, **spec)).outcome.text) != pid

    def writing(name, text):
        return lambda: projects.write(site.project, {name: text})

    def continue_elsewhere():
        transcript.write_text(transcript.read_text() + '{"type": "user", "uuid": "theirs"}\n')

    def kill():
        psutil.Process(*agents(site)).send_signal(signal.SIGKILL)

    in_place = Workspace(*[str(site.project)] * 3)
    assert not await is_replaced(system="chosen late", mode="plan", allowed=("Bash",))
    assert not await is_replaced(session=None)
    assert await is_replaced(continue_elsewhere)
    assert await is_replaced(writing("CLAUDE.md", "See @docs/style.md"))
    assert await is_replaced(writing("docs/style.md", "Be brief. @../CLAUDE.md"))
    assert await is_replaced(writing(".claude/rules/tests.md", "Test it."))
    assert await is_replaced(writing(".claude/settings.local.json", "{}"))
    assert await is_replaced(lambda: site.commit("Move on"), session=None)
    assert await is_replaced(ahead={"allowed": ("Bash",)})
    assert await is_replaced(ahead={"mode": "bypassPermissions"}, mode="plan")
    assert await is_replaced(allowed=("refused",))
    assert await is_replaced(kill)


async def test_processes_that_are_started_ahead_share_the_cap_and_the_time_limit(site):
    await site.fake(PATIENT)
    assert not await start_ahead(site, linger=0)
    assert not await start_ahead(site, session="lost")
    await start_ahead(site, linger=0.05)
    await until(lambda: not agents(site))

    warm = int((await site.run("go", **KEPT)).outcome.text)
    assert await start_ahead(site, session=f"session-{warm}") == {warm}
    for n in range(MOST_IDLE):
        site.project = site.world.work / f"tree{n}"
        site.project.mkdir()
        await start_ahead(site)
    await until(lambda: len(agents(site)) == MOST_IDLE and warm not in agents(site))
