"""Git as the agent uses it in Claude Code's real sandbox."""

import os
import shutil
import signal
from pathlib import Path

import anyio
import pytest

from relay import runs
from relay.workspace import Workspace
from tests.agent import bash
from tests.relay.agents.test_linger import agents
from tests.rig import until

pytestmark = pytest.mark.sandbox
NAME = "2026-08-28-denglu"


@pytest.fixture
async def workspace(site):
    data = (await site.host.project_info(str(site.project))).data
    workdir, files = f"{data}/worktrees/{NAME}", f"{data}/files/{NAME}"
    workspace = Workspace(str(site.project), workdir, files, NAME, f"iteration/{NAME}", "main")
    await site.host.open_workspace(workspace)
    return workspace


def is_empty_and_read_only(status):
    return not (status.st_size or status.st_mode & 0o222)


async def work(site, workspace, *commands):
    site.agent.on("work", *map(bash, commands), "done")
    sandbox = runs.Sandbox(workspace)
    spec = runs.RunSpec(workspace.workdir, runs.Prompt("work"), guarded=True, sandbox=sandbox)
    async with site.host.run(spec) as run:
        async for event in run:
            assert not isinstance(event, runs.ApprovalWanted)
            if isinstance(event, runs.PendingToolCall | runs.TurnEnding):
                await run.send(runs.HookDecision(event.id))


async def test_add_all_commits_real_files_and_a_deleted_branch_is_noticed(site, workspace):
    tree = Path(workspace.root)
    (tree / ".mcp.json").write_text('{"mcpServers": {}}')
    (tree / ".gitmodules").write_text("# none yet\n")
    (site.world.home / ".config/git").mkdir(parents=True, exist_ok=True)
    (site.world.home / ".config/git/ignore").write_text("*.swp")
    site.git("branch", "mine")

    commit = "touch app.py a.swp && git add -A && git commit -m Work"
    await work(
        site, workspace, commit, "touch b && git stash -u && git stash pop && git branch -D mine"
    )

    added = site.git("diff", "--name-only", "main", workspace.branch).split()
    assert added == [".gitmodules", ".mcp.json", "app.py"], site.results
    [move] = await site.host.moved_refs(workspace)
    assert (move.ref, move.new) == ("refs/heads/mine", "")


async def test_a_killed_run_leaves_no_placeholder_and_no_lock(site, workspace):
    def left():
        files = (*site.project.rglob("*"), *Path(workspace.root).rglob("*"))
        return [file for file in files if file.is_file() and is_empty_and_read_only(file.stat())]

    started, git = Path(workspace.root, "started"), site.project / ".git"
    shutil.rmtree(git / "hooks")
    command = f"mkdir {git}/hooks {git}/modules; touch started; sleep 600"
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(work, site, workspace, command)
        await until(started.exists)
        assert {git / "config.lock", git / "hooks", git / "modules"} <= set(left())
        [agent] = agents(site)
        os.kill(agent, signal.SIGKILL)

    assert left() == []
    site.git("config", "user.name", "Still works")
