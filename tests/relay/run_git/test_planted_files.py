"""What a command can leave in the shared git directory gives it no more access afterwards."""

import pytest

from relay.git.cli import Git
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
