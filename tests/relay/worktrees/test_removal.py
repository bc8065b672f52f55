"""Closing a worktree deletes only what can be made again, however it is cut off."""

import errno
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from relay import atomic
from relay.host import HostError, SubagentWork
from relay.workspace import Workspace
from relay.worktrees import removal
from tests import projects
from tests.projects import DEPENDENCIES, IGNORED_FILES, write

NAME = "2026-08-28-denglu"
BRANCH = f"iteration/{NAME}"


class CrashError(Exception):
    pass


@pytest.fixture
async def workspace(site):
    """In a project with ignored files, dependencies and a submodule. It is not yet opened."""
    env = site.world.env()
    for add in (projects.add_ignored_files, projects.add_dependencies, projects.add_submodule):
        add(site.project, env)
    projects.commit(site.project, env, {f"src/{n}.py": str(n) for n in range(9)}, "Add code")
    data = (await site.host.project_info(str(site.project))).data
    where = (f"{data}/worktrees/{NAME}", f"{data}/files/{NAME}")
    return Workspace(str(site.project), *where, NAME, BRANCH, "main")


@pytest.fixture
async def tree(site, workspace):
    await site.host.open_workspace(workspace)
    return Path(workspace.workdir)


def read(root, names):
    return {name: (root / name).read_text() for name in names}


def commit_in_submodule(site, tree):
    """Returns the submodule's new commit, which the worktree's branch then records."""
    made = projects.commit(tree / "vendor/lib", site.world.env(), {"lib.py": "VERSION = 2\n"}, "2")
    site.git("commit", "--quiet", "-m", "Use version 2", "vendor/lib", cwd=tree)
    return made


async def test_what_exists_nowhere_else_is_kept_and_back_and_the_rest_is_gone(
    site, workspace, tree
):
    own = {**IGNORED_FILES, "data/数据 (1).csv": "x", "out/notes/.venv/pyvenv.cfg": ""}
    own |= {"out/notes/.venv/my_script.py": "mine", os.fsdecode(b"out/\xd6\xd0.txt"): "GBK"}
    write(tree, own | DEPENDENCIES)
    (tree / "data/uploads").mkdir()
    (tree / "data/link").symlink_to(site.project)
    nested = projects.repository(tree / "out/fork", site.world.env())
    unpushed, in_submodule = (
        site.git("rev-parse", "HEAD", cwd=nested),
        commit_in_submodule(site, tree),
    )

    await site.host.close_workspace(workspace)
    kept = Path(workspace.data, "kept", NAME)
    assert not tree.exists() and NAME not in site.git("worktree", "list")
    assert sorted(os.listdir(kept)) == [".env", "data", "db.sqlite3", "features", "out"]  # noqa: PTH208
    assert await site.host.kept_bytes(workspace) == removal.size(kept) > 0

    await site.host.open_workspace(workspace)
    assert read(tree, own) == own and (tree / "data/uploads").is_dir()
    assert (tree / "data/link").readlink() == site.project and (site.project / "src").exists()
    assert site.git("log", "-1", "--format=%H", cwd=nested) == unpushed
    assert site.git("rev-parse", "HEAD", cwd=tree / "vendor/lib") == in_submodule
    assert site.git("status", "--porcelain", cwd=tree) == ""
    assert await site.host.kept_bytes(workspace) == 0


@pytest.mark.parametrize(
    "hide",
    [
        "git update-index --skip-worktree README.md; echo mine > README.md",
        "git update-index --assume-unchanged README.md; echo mine > README.md",
        "echo mine > README.md; git add README.md; git show HEAD:README.md > README.md",
        "echo mine > vendor/lib/lib.py",
        "cd vendor/lib; echo mine > lib.py; git stash -q",
        "git bisect start",
    ],
)
async def test_a_worktree_with_hidden_work_stays_less_its_dependencies(site, workspace, tree, hide):
    await site.host.set_up(workspace, "true", confined=False)
    write(tree, DEPENDENCIES)
    look = "git ls-files -sv; cat README.md; cd vendor/lib; cat lib.py; git stash list"
    how = {"cwd": tree, "env": site.world.env(), "shell": True}
    before = subprocess.check_output(f"({hide}) >&2; {look}", **how)

    await site.host.close_workspace(workspace)
    assert subprocess.check_output(look, **how) == before
    assert not (tree / "node_modules").exists() and not (tree / ".venv").exists()
    assert await site.host.kept_bytes(workspace) == removal.size(tree)

    await site.host.open_workspace(workspace)
    assert (await site.host.set_up(workspace, "echo again", confined=False)).output == "again"
    assert await site.host.kept_bytes(workspace) == 0


async def test_a_folder_that_cannot_be_moved_keeps_its_worktree_usable(
    site, workspace, tree, monkeypatch
):
    write(tree, {"data/pg/base": "rows"})
    (tree / "data/pg").chmod(0o555)
    if os.geteuid() == 0:  # who may write anywhere
        monkeypatch.setattr(os, "access", lambda path, _: bool(Path(path).stat().st_mode & 0o200))
    await site.host.close_workspace(workspace)
    await site.host.open_workspace(workspace)
    assert (tree / "data/pg/base").read_text() == "rows" and (tree / "src/1.py").exists()
    assert (tree / "data/pg").stat().st_mode & 0o777 == 0o555
    (tree / "data/pg").chmod(0o755)


@pytest.mark.parametrize("then", ["open", "close"])
@pytest.mark.parametrize(
    ("step", "calls"), [("finish", 1), ("_delete", 6), ("move", 0), ("_forget", 0)]
)
async def test_a_removal_that_is_cut_off_is_finished_and_never_taken_for_a_worktree(
    site, workspace, tree, monkeypatch, step, calls, then
):
    write(tree, IGNORED_FILES | DEPENDENCIES)
    real, left = getattr(removal, step), iter(range(calls))

    def crashing(*arguments, **named):
        if next(left, None) is None:
            raise CrashError
        return real(*arguments, **named)

    with monkeypatch.context() as patch, pytest.raises((CrashError, HostError)):
        patch.setattr(removal, step, crashing)
        await site.host.close_workspace(workspace)
    if then == "close":
        await site.host.close_workspace(workspace)
        assert not list(tree.parent.iterdir())
    await site.host.open_workspace(workspace)
    assert site.git("status", "--porcelain", cwd=tree) == "" and list(tree.parent.iterdir()) == [
        tree
    ]
    assert read(tree, IGNORED_FILES) == IGNORED_FILES and not (tree / "node_modules").exists()


async def test_a_worktree_that_git_has_forgotten_gets_its_missing_files_and_keeps_its_edits(
    site, workspace, tree
):
    write(tree, {"README.md": "mine", ".env": "mine"})
    shutil.rmtree(tree / "src")
    shutil.rmtree(site.project / ".git/worktrees")
    await site.host.open_workspace(workspace)
    assert site.git("status", "--porcelain", cwd=tree) == "M README.md"
    assert read(tree, ["README.md", ".env"]) == {"README.md": "mine", ".env": "mine"}


async def test_a_worktree_deleted_by_hand_leaves_its_submodules_commits(site, workspace, tree):
    made = projects.commit(tree / "vendor/lib", site.world.env(), {"lib.py": "2"}, "Unrecorded")
    shutil.rmtree(tree)
    await site.host.open_workspace(workspace)
    [objects] = Path(workspace.data, "kept").glob("*/vendor/lib/objects")
    assert (objects / made[:2] / made[2:]).exists()


async def test_a_copy_that_fills_the_disk_leaves_no_half_file(site, workspace, monkeypatch):
    def half(source, target):
        Path(target).write_text("SQLite")
        raise OSError(errno.ENOSPC, "No space left on device")

    write(site.project, {".worktreeinclude": "db.sqlite3\n"})
    with monkeypatch.context() as patch:
        patch.setattr(atomic.shutil, "copy2", half)
        for _ in range(2):
            with pytest.raises(HostError, match="No space left"):
                await site.host.open_workspace(workspace)
    await site.host.open_workspace(workspace)
    assert Path(workspace.workdir, "db.sqlite3").read_text() == IGNORED_FILES["db.sqlite3"]


async def test_a_trial_keeps_what_is_not_known_to_be_a_builds_output(site, workspace):
    trial = workspace.at(site.git("rev-parse", "main"), "merge-1")
    for text in ("first", "second"):
        await site.host.open_workspace(trial)
        assert not Path(trial.workdir, "out").exists()
        write(Path(trial.workdir), {"out/report.html": text, "dist/app.js": "", **DEPENDENCIES})
    await site.host.close_workspace(trial)
    kept = [file for file in Path(workspace.data).rglob("*") if file.is_file()]
    assert sorted(file.read_text() for file in kept) == ["first", "second"]


async def test_what_a_deployed_copy_has_stored_is_there_for_the_next_deploy(site, workspace):
    copy = replace(workspace.at(site.git("rev-parse", "main"), "deployed"), is_lasting=True)
    await site.host.open_workspace(copy)
    write(Path(copy.workdir), {"db.sqlite3": "orders", "README.md": "changed by setup"})
    newer = projects.commit(site.project, site.world.env(), {"README.md": "newer"}, "Go on")
    await site.host.open_workspace(replace(copy, commit=newer))
    expected = {"db.sqlite3": "orders", "README.md": "newer"}
    assert read(Path(copy.workdir), expected) == expected


@pytest.fixture
def subagent(site, tree):
    """A worktree as Claude Code makes one for a subagent, which has fetched the submodule."""
    root = site.project / ".claude/worktrees/agent-a1"
    site.git("worktree", "add", "--quiet", "-b", "worktree-agent-a1", str(root), cwd=tree)
    site.git("submodule", "--quiet", "update", "--init", cwd=root)
    return root


@pytest.mark.parametrize("is_another_disk", [False, True])
async def test_a_collected_subagents_submodule_commit_and_ignored_files_reach_the_iteration(
    site, workspace, tree, subagent, monkeypatch, is_another_disk
):
    def replace_within_a_disk(source, target):
        if source.is_relative_to(site.project) != target.is_relative_to(site.project):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        os.replace(source, target)  # noqa: PTH105

    made = commit_in_submodule(site, subagent)
    write(subagent, {"out/model.bin": "weights", ".env": "theirs", **DEPENDENCIES})
    write(tree, {".env": "ours"})
    site.git("merge", "--quiet", "worktree-agent-a1", cwd=tree)
    if is_another_disk:
        monkeypatch.setattr(Path, "replace", replace_within_a_disk)

    for _ in range(2):
        work = await site.host.remove_subagent_worktree(workspace, "a1")
        assert work.branch == "" and os.listdir(work.folder) == [".env"]  # noqa: PTH208
    assert Path(work.folder, ".env").read_text() == "theirs"
    assert read(tree, ["out/model.bin", ".env"]) == {"out/model.bin": "weights", ".env": "ours"}
    assert site.git("status", "--porcelain", cwd=tree) == ""
    assert site.git("for-each-ref", "--contains", made, cwd=site.project / "vendor/lib")
    assert not list(subagent.parent.iterdir()) and "agent" not in site.git("branch")


async def test_an_uncollected_subagents_work_stays_on_its_branch_and_in_a_folder(
    site, workspace, tree, subagent
):
    write(subagent, {"new.py": "uncommitted", "out/model.bin": "weights", "prod.env": "KEY=1"})
    nested = projects.repository(subagent / "fork", site.world.env())
    work = await site.host.remove_subagent_worktree(workspace, "a1")
    assert site.git("show", f"{work.branch}:new.py") == "uncommitted"
    assert (
        not site.git("ls-tree", work.branch, "prod.env") and Path(work.folder, "prod.env").exists()
    )
    assert Path(work.folder, "out/model.bin").exists() and not (tree / "out").exists()
    assert site.git("log", "--format=%s", cwd=Path(work.folder, nested.name)) == "Begin"


async def test_a_subagent_whose_commits_have_nowhere_to_go_keeps_its_worktree(
    site, workspace, subagent
):
    commit_in_submodule(site, subagent)
    site.git("submodule", "--quiet", "deinit", "vendor/lib")
    assert await site.host.remove_subagent_worktree(workspace, "a1") == SubagentWork(
        folder=str(subagent)
    )
    assert (subagent / "vendor/lib/lib.py").read_text() == "VERSION = 2\n"
