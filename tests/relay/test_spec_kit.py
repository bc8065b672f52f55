"""The real `specify`, and what the set-up does to a worktree."""

import subprocess
from pathlib import Path

import pytest

from relay.host import HostError
from relay.local import LocalHost, Machine
from relay.spec_kit import program
from relay.workspace import Workspace


@pytest.fixture
async def opened(tmp_path):
    """A host, a workspace, and a function that runs a script in its worktree."""
    project, data = tmp_path / "shop", tmp_path / "data/shop-0a0a0a"
    workdir = data / "worktrees/album"
    project.mkdir()
    (home := tmp_path / "home").mkdir()
    (home / ".gitconfig").write_text("[user]\nname = U\nemail = u@example.invalid\n")
    env = {"PATH": "/usr/bin:/bin", "HOME": str(home), "SPECIFY_INIT_DIR": str(workdir)}

    def sh(script, cwd=workdir):
        return subprocess.check_output(["sh", "-ec", script], cwd=cwd, env=env, text=True)

    sh("git init -qb main; git commit -q --allow-empty -m Begin", project)
    files = str(data / "files/album")
    workspace = Workspace(str(project), str(workdir), files, "album", "hermes/album", "main")
    async with LocalHost.open(Machine(tmp_path / "processes", data.parent, env)) as host:
        await host.open_workspace(workspace)
        yield host, workspace, sh


async def test_the_set_up_commits_only_what_was_missing(opened):
    host, workspace, sh = opened
    sh("""mkdir -p .specify/memory; echo ours > .specify/memory/constitution.md; git add -A
        git commit -qm Ours; echo edited >> .specify/memory/constitution.md
        echo staged > work.txt; git add work.txt""")
    assert await host.spec_kit_instructions(workspace) == {}

    await host.set_up_spec_kit(workspace)
    await host.set_up_spec_kit(workspace)

    assert sh("git log --format=%s").splitlines() == ["Set up spec-kit", "Ours", "Begin"]
    assert sh("git status --short") == " M .specify/memory/constitution.md\nA  work.txt\n"
    assert sh("cat .specify/memory/constitution.md") == "ours\nedited\n"
    assert (await host.spec_kit_instructions(workspace))["plan"] in sh("git ls-files")
    assert sh("git ls-files -s .specify/scripts/bash/setup-plan.sh").startswith("100755")


async def test_the_set_up_writes_through_no_link(opened, tmp_path):
    host, workspace, sh = opened
    (outside := tmp_path / "outside").mkdir()
    sh(f"ln -s {outside} .claude")

    with pytest.raises(HostError, match="is a link"):
        await host.set_up_spec_kit(workspace)

    assert not list(outside.iterdir())


async def test_the_engine_works_where_the_agent_cannot_and_leaves_nothing(opened):
    host, workspace, sh = opened
    sh("mkdir .specify")

    step = await host.next_spec_step(workspace, {"specify": "done", "review_spec": "reject"})

    assert step == "review_spec" and sh("find .specify") == ".specify\n"
    assert not list(Path(workspace.data, "spec-kit").iterdir())
    with program.private_directory(workspace) as directory:
        assert not host.file_limits(workspace).can_read(directory)


async def test_an_engine_that_ignores_verdicts_is_reported_before_a_step_is_repeated(
    opened, monkeypatch
):
    host, workspace, _ = opened

    async def stays(*_):
        return '{"status": "paused", "current_step_id": "specify"}'

    monkeypatch.setattr(program, "run", stays)

    with pytest.raises(HostError, match="Upgrade it"):
        await host.next_spec_step(workspace, {"specify": "done"})
