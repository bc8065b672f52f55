"""A checkpoint keeps a working tree's whole state, and restoring one loses nothing."""

import os
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from subprocess import CalledProcessError

import pytest

from relay.git.checkpoints import taking
from relay.host import HostError
from relay.workspace import Workspace
from tests import projects
from tests.projects import write


async def opened(site, name):
    data = (await site.host.project_info(str(site.project))).data
    where = (f"{data}/worktrees/{name}", f"{data}/files/{name}")
    workspace = Workspace(str(site.project), *where, name, f"iteration/{name}", "main")
    await site.host.open_workspace(workspace)
    return workspace


@pytest.fixture
async def workspace(site):
    files = {"a.py": "a\n", "b.py": "b\n", "src/c.py": "c\n", ".gitignore": "data/\n"}
    projects.commit(site.project, site.world.env(), files, "Add code")
    return await opened(site, "one")


@pytest.fixture
def tree(workspace):
    return Path(workspace.workdir)


@pytest.fixture
def git(site, tree):
    return lambda *args: site.git(*args, cwd=tree)


def state(site, tree):
    files = (file for file in tree.rglob("*") if file.is_file() and file.name != ".git")
    asked = (("rev-parse", "HEAD"), ("status", "--short"), ("ls-files", "--stage"))
    return (
        {file.relative_to(tree): (file.read_bytes(), file.stat().st_mode) for file in files},
        [site.git(*args, cwd=tree) for args in asked],
    )


def leave_work(git, tree):
    write(tree, {"a.py": "staged\n"})
    git("add", "a.py")
    write(tree, {"a.py": "unstaged\n", "笔记 (1).md": "mine", os.fsdecode(b"\xd6\xd0.txt"): "GBK"})
    (tree / "b.py").unlink()
    (tree / "src/c.py").chmod(0o755)


async def test_commits_and_staged_unstaged_and_untracked_files_go_back_and_forth(
    site, workspace, tree, git
):
    leave_work(git, tree)
    first = state(site, tree)
    before = await site.host.repo.checkpoint(workspace, "before")
    assert state(site, tree) == first
    shutil.rmtree(tree / "src")
    write(tree, {"src": "now a file", "b.py/inner": "now a folder", "a.py": "3\n"})
    git("add", "-A")
    git("commit", "-qm", "Work")
    write(tree, {"new/file.txt": "untracked"})
    second = state(site, tree)
    after = await site.host.repo.checkpoint(workspace, "after")
    git("gc", "-q", "--prune=now")

    assert await site.host.repo.restore(workspace, before) == ()
    assert state(site, tree) == first
    await site.host.repo.restore(workspace, after)
    assert state(site, tree) == second
    assert git("branch", "--show-current") == workspace.branch

    await site.host.repo.drop_checkpoints(workspace)
    assert git("for-each-ref", "refs/hermes/") == ""


async def test_the_users_checkout_can_be_copied_to_a_worktree_but_never_restored(
    site, workspace, tree
):
    leave_work(site.git, site.project)
    own = replace(workspace, workdir=workspace.project, branch="", base="")
    found = await site.host.repo.checkpoint(own, "copy")

    await site.host.repo.restore(workspace, found)

    assert state(site, tree)[1] == state(site, site.project)[1]
    with pytest.raises(HostError, match="own worktree"):
        await site.host.repo.restore(own, found)


async def test_private_and_large_files_are_neither_kept_nor_touched(
    site, workspace, tree, git, monkeypatch
):
    monkeypatch.setattr(taking, "MAX_CHECKPOINT_FILE_MB", 1)
    write(site.project, {".worktreeinclude": "key.json\n"})
    write(tree, {".env": "KEY=1", "key.json": "{}", "big.bin": "x" * 2**21})
    git("add", ".env")
    before = await site.host.repo.checkpoint(workspace, "before")
    later = {".env": "KEY=2", "key.json": "[]", "big.bin": "small now"}
    write(tree, later)

    assert await site.host.repo.restore(workspace, before) == (".env", "big.bin", "key.json")
    assert {name: (tree / name).read_text() for name in later} == later
    objects = git("rev-list", "--objects", "--all")
    assert ".env" not in objects
    assert "key.json" not in objects


async def test_too_much_uncommitted_work_is_refused_with_the_limit(
    site, workspace, tree, monkeypatch
):
    monkeypatch.setattr(taking, "MAX_CHECKPOINT_FILES", 2)
    write(tree, dict.fromkeys("xyz", ""))

    with pytest.raises(HostError, match=r"3 files.*at most 2 files"):
        await site.host.repo.checkpoint(workspace, "before")


async def test_a_change_of_the_ignore_rules_loses_no_file(site, workspace, tree):
    write(tree, {"data/users.db": "precious", "notes.txt": "old"})
    before = await site.host.repo.checkpoint(workspace, "before")
    write(tree, {".gitignore": "notes.txt\n", "notes.txt": "new"})
    after = await site.host.repo.checkpoint(workspace, "after", before.files)

    await site.host.repo.restore(workspace, before)
    assert (tree / "data/users.db").read_text() == "precious"
    assert (tree / "notes.txt").read_text() == "old"
    await site.host.repo.restore(workspace, after)
    assert (tree / "notes.txt").read_text() == "new"


async def test_an_ignored_file_in_the_way_is_not_destroyed(site, workspace, tree):
    before = await site.host.repo.checkpoint(workspace, "before")
    (tree / "a.py").unlink()
    write(tree, {"a.py/data/users.db": "precious"})

    assert await site.host.repo.restore(workspace, before) == ("a.py",)
    assert (tree / "a.py/data/users.db").read_text() == "precious"


@pytest.mark.parametrize("command", ["merge", "rebase"])
async def test_a_conflict_can_be_undone_and_brought_back(site, workspace, tree, git, command):
    projects.commit(site.project, site.world.env(), {"a.py": "theirs\n"}, "Theirs")
    projects.commit(tree, site.world.env(), {"a.py": "ours\n"}, "Ours")
    clean, before = state(site, tree), await site.host.repo.checkpoint(workspace, "before")
    with suppress(CalledProcessError, AssertionError):
        git(command, "main")
    conflicted, after = state(site, tree), await site.host.repo.checkpoint(workspace, "after")
    assert after.unmerged

    await site.host.repo.restore(workspace, before)
    assert state(site, tree) == clean
    assert git("status").splitlines()[1:] == ["nothing to commit, working tree clean"]
    await site.host.repo.restore(workspace, after)
    assert state(site, tree) == conflicted
    assert git("rev-parse", workspace.branch) == before.head


async def test_own_commits_count_as_published_and_the_bases_do_not(site, workspace, tree, git):
    repo = site.host.repo
    before = await repo.checkpoint(workspace, "before")
    projects.commit(site.project, site.world.env(), {"b.py": "theirs\n"}, "Theirs")
    git("merge", "-q", "main")
    projects.commit(tree, site.world.env(), {"a.py": "ours\n"}, "Ours")
    base = (await repo.checkpoint(workspace, "after")).base

    assert await repo.published(workspace, before, base) == ""
    git("update-ref", "refs/remotes/origin/one", "HEAD")
    assert await repo.published(workspace, before, base) == "pushed"
    site.git("merge", "-q", workspace.branch)
    assert await repo.published(workspace, before, base) == "merged"
