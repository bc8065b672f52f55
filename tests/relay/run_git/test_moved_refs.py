"""Which changes of refs are blamed on a run, and how they are put back."""

import pytest

from relay.local import LocalHost
from relay.processes.spawn import Processes

WORK = "git commit -q --allow-empty -m Work"
SHARED = '"$(git rev-parse --git-common-dir)"'
STATE = (
    "git for-each-ref refs/heads/main refs/heads/mine refs/tags; git stash list --format='%H %gs'"
)


@pytest.fixture(autouse=True)
def users_refs(iteration):
    iteration.user("git branch mine; git tag -am One v1; git pack-refs; git branch other")
    iteration.user("for n in 2 3; do echo $n > a; git stash push -qm $n; done")


async def put_back(iteration):
    [*_, move] = await iteration.host.moved_refs(iteration.workspace)
    results = await iteration.host.put_back_refs(iteration.workspace, move.report)
    return {one.result for one in results}


@pytest.mark.parametrize(
    ("command", "refs"),
    [
        ("git update-ref refs/heads/main HEAD", ["refs/heads/main"]),
        ("env -i git update-ref refs/heads/main HEAD", ["refs/heads/main"]),
        (f"git rev-parse HEAD > {SHARED}/refs/heads/main", ["refs/heads/main"]),
        (f"rm {SHARED}/refs/heads/mine", ["refs/heads/mine"]),
        ("git branch -f mine; git tag -d v1", ["refs/heads/mine", "refs/tags/v1"]),
        ("git -c alias.x='branch -D' x mine", ["refs/heads/mine"]),
        (f"git switch -q mine; {WORK}; git switch -q -", ["refs/heads/mine"]),
        ("git push -q . HEAD:mine", ["refs/heads/mine"]),
        ("git stash drop -q 'stash@{1}'", ["refs/stash"]),
        ("git stash clear", ["refs/stash"] * 2),
        ("echo 9 > a; git stash -q", ["refs/stash"]),
    ],
)
async def test_a_move_by_the_run_is_recorded_and_can_be_put_back(iteration, command, refs):
    before = iteration.user(STATE)

    assert await iteration.run(f"{WORK}; {command}") == refs

    assert await put_back(iteration) == {"done"}
    assert iteration.user(STATE) == before and iteration.user("git status -s") == ""
    assert await put_back(iteration) == {"already"}


async def test_a_run_may_do_as_it_likes_with_its_own_refs(iteration):
    elsewhere = f"cd {iteration.root}; git init -qb main t; cd t; {WORK}; git branch mine"
    assert not await iteration.run(
        f"{WORK}; git branch spare; git tag t; echo 9 > a; git stash -q",
        f"git stash pop -q; {WORK}; git branch -f spare; git tag -d t",
        "git branch -D spare; git reset -q --hard main",
        f"{elsewhere}; git branch -D mine",
        meanwhile="git branch -f mine $(git commit-tree -p mine -m x mine^{tree})",
    )


@pytest.mark.parametrize(
    "meanwhile",
    [
        f"{WORK}; git branch -f mine; git tag -f v1; git branch -D other; git stash drop -q",
        "echo 4 > a; git stash -q; git reset -q --hard 'stash@{1}'; git gc -q",
        f"git worktree add -q ../second mine; cd ../second; {WORK}",
        f"git switch -q other; {WORK}; git update-ref refs/heads/main HEAD",
        # The router's checkpoints, fetches and pushes.
        "git update-ref refs/hermes/a stash; git update-ref -d refs/hermes/b; git fetch -qp",
        f"{WORK}; git push -qf origin main",
    ],
)
async def test_what_others_do_during_a_command_is_no_alarm(iteration, meanwhile):
    iteration.user(
        "git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q; "
        "git -C ../origin branch -qD other; git -C ../origin branch -f mine $(git rev-parse main); "
        "git update-ref refs/hermes/a main; git update-ref refs/hermes/b main"
    )
    command = f"{WORK}; git log main mine v1; git branch; git stash list; git rebase -q main"

    assert await iteration.run(command, meanwhile=meanwhile) == []


async def test_a_commit_that_the_user_is_making_as_a_command_starts_is_no_alarm(iteration):
    old, new = iteration.user(f"git rev-parse main; {WORK}; git rev-parse main").split()
    iteration.user(f"echo {old} > .git/refs/heads/main")  # git writes its logs before the ref

    assert await iteration.run(WORK, meanwhile=f"echo {new} > .git/refs/heads/main") == []


async def test_a_ref_that_has_moved_again_is_left_alone(iteration):
    await iteration.run(f"{WORK}; git branch -f mine")
    iteration.user(f"git switch -q mine; {WORK}")
    tip = iteration.user("git rev-parse mine")

    assert await put_back(iteration) == {"changed"}
    assert iteration.user("git rev-parse mine") == tip


async def test_a_dropped_stash_outlasts_garbage_collection(iteration):
    before = iteration.user(STATE)
    await iteration.run("git stash clear", "git gc -q --prune=now")

    assert await put_back(iteration) == {"done"} and iteration.user(STATE) == before


async def test_the_next_start_finds_what_a_killed_run_left(iteration, monkeypatch):
    async def never(*_, **__):
        pass

    lock = iteration.project / ".git/config.lock"
    with monkeypatch.context() as killed:
        killed.setattr("relay.run_git.ref_check.RefCheck.compare", never)
        killed.setattr("relay.run_git.watch.RunGitWatch._after_run", never)
        placeholders = f"umask 222; touch .bashrc {lock}; echo real > .zshrc"
        assert await iteration.run(f"git branch -D mine; {placeholders}") == []

    async with LocalHost.open(iteration.machine) as host:
        assert [move.ref for move in await host.moved_refs(iteration.workspace)] == [
            "refs/heads/mine"
        ]
    assert not lock.exists() and iteration.agent("ls -d .*rc") == ".zshrc"


async def test_a_turn_that_moves_only_its_own_branch_starts_one_git(iteration, monkeypatch):
    started, capture = [], Processes.capture

    def counted(self, argv, *more, **options):
        started.append(argv)
        return capture(self, argv, *more, **options)

    await iteration.run(WORK)
    monkeypatch.setattr(Processes, "capture", counted)

    await iteration.run()
    assert started == []
    await iteration.run(WORK, WORK, WORK)
    assert len(started) == 1
