"""What a command can leave in the shared git directory gives it no more access afterwards."""

import fcntl
import os

import pytest

from relay.git.cli import Git
from relay.host import HostError
from relay.sandbox import commondir
from tests.relay.run_git.conftest import NAME


@pytest.mark.parametrize("link", ["notes", "worktrees/other", f"worktrees/{NAME}/hooks"])
@pytest.mark.parametrize("target", [".aws", ".aws/credentials"])
async def test_a_link_does_not_make_a_hidden_file_readable(iteration, link, target):
    iteration.user("mkdir ~/.aws; echo key > ~/.aws/credentials")
    iteration.user(f"ln -s ~/{target} .git/{link}")
    limits = iteration.host.file_limits(iteration.workspace)
    assert not limits.can_read(iteration.root / ".aws/credentials")


async def test_a_redirect_changes_neither_the_limits_nor_the_routers_git(iteration):
    git, other = iteration.project / ".git", iteration.tree / "other"
    iteration.user(f"cp -r .git {other}; git config -f {other}/config user.name Planted")
    before = iteration.host.file_limits(iteration.workspace)
    (git / "commondir").write_text(str(other))
    (git / "packed-refs.new").touch()
    assert iteration.host.file_limits(iteration.workspace) == before
    assert await Git(iteration.host._processes)(iteration.project, "config", "user.name") == "U"


async def test_the_users_git_works_while_a_run_keeps_its_own_redirect(iteration):
    work = "cat .git/commondir > seen; git add seen; git commit -qm Seen; git gc -q; git fsck"
    assert await iteration.run("git commit -qm Work --allow-empty", meanwhile=work) == []
    assert iteration.user("git show main:seen; git status --short") == "./"
    assert not (iteration.project / ".git/commondir").exists()


async def test_the_redirect_stays_until_the_last_run_has_ended(iteration):
    file = iteration.project / ".git/commondir"
    with commondir.pinned(file.parent):
        mounted = file.stat().st_ino
        await iteration.run(":")
        assert file.stat().st_ino == mounted
    await iteration.host._run_git.recover()
    assert not file.exists()


async def test_a_run_fails_at_once_while_another_program_has_locked_the_git_directory(iteration):
    directory = os.open(iteration.project / ".git", os.O_RDONLY)
    fcntl.flock(directory, fcntl.LOCK_EX)
    with pytest.raises(HostError, match=r"another program has locked .*/shop/\.git"):
        await iteration.run("touch ran")
    os.close(directory)
    assert not (iteration.tree / "ran").exists()
    assert await iteration.run(":") == []


@pytest.mark.parametrize(
    "setting", ["core.bare true", "core.worktree ..", "extensions.refStorage reftable"]
)
async def test_a_repository_that_a_redirect_would_change_gets_none(iteration, setting):
    iteration.user(f"git config {setting}")
    with commondir.pinned(iteration.project / ".git"):
        assert not (iteration.project / ".git/commondir").exists()


async def test_a_redirect_planted_in_such_a_repository_is_deleted(iteration):
    iteration.user("git config core.worktree ..")
    await iteration.run(f"echo elsewhere > {iteration.project}/.git/commondir")
    assert not (iteration.project / ".git/commondir").exists()
