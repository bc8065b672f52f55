"""Clearing the way for a merge in the user's own checkout loses none of their work."""

import subprocess
from contextlib import suppress

import pytest

from relay.git import files
from relay.git.checkpoints import copied, taking
from relay.git.cli import Git
from relay.git.local_repo import LocalGitRepo
from relay.host import HostError
from relay.processes.spawn import Processes
from relay.workspace import Workspace

STATE = "git status --short --ignored; git diff --cached; grep -r . --exclude-dir=.git . | sort"


class Checkout:
    def __init__(self, root, processes):
        self.root, self._env = root, processes.env
        self.repo, self.git = LocalGitRepo(processes), Git(processes)

    def sh(self, line):
        run = {"cwd": self.root, "env": self._env, "text": True}
        return subprocess.check_output(["sh", "-ec", line], **run).strip()

    async def stash(self, *paths):
        return await self.repo.stash(str(self.root), "main", paths, "Set aside")


@pytest.fixture
async def checkout(tmp_path):
    env = {"PATH": "/usr/bin:/bin:/usr/local/bin", "HOME": str(tmp_path)}
    (tmp_path / ".gitconfig").write_text("[user]\nname = A\nemail = a@example.com\n")
    (tmp_path / "project").mkdir()
    async with Processes.open(tmp_path / "processes", env) as processes:
        checkout = Checkout(tmp_path / "project", processes)
        checkout.sh("git init -qb main; echo base | tee a b > .env; git add .; git commit -qm 1")
        yield checkout


@pytest.mark.parametrize(
    ("work", "name", "staged", "on_disk"),
    [
        ("echo staged > a; git add a; echo mine > a", "a", "staged", "mine"),
        ("echo staged > a; git add a; rm a", "a", "staged", ""),
        ("echo staged > a; git add a; echo base > a", "a", "staged", "base"),
        ("echo staged > new; git add new; rm new", "new", "staged", ""),
        ("git rm -q --cached a; echo mine > a; echo a > .git/info/exclude", "a", "", "mine"),
        ("echo mine > new; git add -N new", "new", "", "mine"),
    ],
)
async def test_a_stash_holds_both_versions_of_a_file(checkout, work, name, staged, on_disk):
    checkout.sh(f"{work}; echo other > b; git add b")
    assert await checkout.stash(name) == (name,)
    for commit, text in (("stash^2", staged), ("stash", on_disk)):
        assert checkout.sh(f"git show {commit}:{name} 2> /dev/null || true") == text
    assert checkout.sh("git status --short --ignored") == "M  b"


async def test_popping_after_the_merge_brings_back_a_file_that_was_untracked(checkout):
    checkout.sh("echo mine | tee a > new")
    await checkout.stash("a", "new")
    checkout.sh("echo theirs > new; git add new; git commit -qm 2; git stash pop || true")
    assert checkout.sh("grep -l mine *").split() == ["a", "new"]


@pytest.mark.parametrize(
    ("work", "why"),
    [
        (
            "git config filter.strip.clean 'grep -v output'; echo output >> a; echo mine >> a;"
            "echo 'a filter=strip' > .git/info/attributes",
            "filter",
        ),
        ("rm a; mkdir a; echo mine > a/inner", "folder"),
        (
            "git checkout -qb side; echo side > a; git commit -qam 2; git checkout -q main;"
            "git merge -q --no-ff --no-commit side",
            "unfinished",
        ),
    ],
)
async def test_work_that_a_stash_cannot_hold_is_left_alone(checkout, work, why):
    before = checkout.sh(f"({work}) > /dev/null; {STATE}")
    with pytest.raises(HostError, match=why):
        await checkout.stash("a")
    assert checkout.sh(f"{STATE}; git stash list") == before


@pytest.mark.parametrize("step", ["delete", "write", "reset_index", None])
async def test_a_stash_that_was_cut_off_is_completed_as_one_entry(checkout, monkeypatch, step):
    def killed(*_):
        raise SystemError

    before = checkout.sh(f"echo staged > a; git add a; echo mine | tee a b > new; {STATE}")
    with monkeypatch.context() as patch:
        if step:
            patch.setattr(files, step, killed)
            with pytest.raises(SystemError):
                await checkout.stash("a", "b", "new")
        else:  # only the reply is lost
            await checkout.stash("a", "b", "new")
    assert await checkout.stash("a", "b", "new") == ("a", "b", "new")
    assert checkout.sh("git status --short; git stash list --format=%gs") == "Set aside"
    assert checkout.sh(f"git stash pop -q --index; git reset -q new; {STATE}") == before


async def test_an_edit_made_after_a_stash_gets_an_entry_of_its_own(checkout):
    for text in ("first", "second"):
        checkout.sh(f"echo {text} > a")
        await checkout.stash("a")
    assert checkout.sh("git show 'stash@{1}:a' stash:a").split() == ["first", "second"]


@pytest.mark.parametrize("name", [".env", "a"])
async def test_a_merge_spares_an_ignored_file_whose_removal_was_copied(checkout, name):
    root, old = str(checkout.root), checkout.sh("git rev-parse HEAD")
    checkout.sh(f"git rm -q --cached {name}; echo {name} > .git/info/exclude; echo mine > {name}")
    await taking.take(checkout.git, Workspace(root, root, ""), "attached")
    checkout.sh(f"git update-ref {copied.ref_of('one')} {taking.REFS}/checkout/attached")
    new = checkout.sh("git commit-tree -p HEAD -m 2 $(git write-tree)")
    with suppress(HostError):  # git decides whether it can merge around the file
        await checkout.repo.advance(root, "main", old, new, "one")
    assert (checkout.root / name).read_text() == "mine\n"
