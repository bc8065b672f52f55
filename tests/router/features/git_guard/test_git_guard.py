"""The router merges a base that the sandbox could not, and reports the refs that a run moved."""

from pathlib import Path

import pytest

from relay.repo import MovedRef
from relay.run_git.moves import MovedRefLog
from relay.runs import Answered, PendingToolCall, ToolFinished
from router.features.git_guard.merge_guard import BaseMerge, find_merge
from router.features.git_guard.notices import RefsMoved
from tests.router.commands.test_agenda import waiting
from tests.router.features.delivery.conftest import shop  # noqa: F401
from tests.router.features.delivery.shop import COMMIT

PROTECTED = f"mkdir .claude; echo {{}} > .claude/settings.json; {COMMIT}"


@pytest.fixture
async def thread(shop):  # noqa: F811
    thread = await shop.open(settings={"claude": {"sandbox": "auto"}})
    await shop.work(thread, "touch a")
    thread.shop = shop
    return thread


async def call(thread, command):
    """What the router replies when Claude is about to run the command."""
    project = thread.shop
    pending = PendingToolCall("1", "Bash", "", command, cwd=str(project.worktree), is_shell=True)
    project.turns.append(("", pending, Answered("done")))
    await thread.say("go on")
    return project.tasks[-1].replies[0]


async def move_main(thread):
    """Move `main` to the iteration's commit, and record that as the host does for a run."""
    project = thread.shop
    old, new = project.sh("git rev-parse main HEAD", project.worktree).split()
    project.sh("git update-ref refs/heads/main HEAD", project.worktree)
    log = MovedRefLog(project.harness.host.machine._git, project.worktree.parents[1])
    (log.data / "git").mkdir(exist_ok=True)
    await log.add(
        Path(project.path), [MovedRef(project.worktree.name, "refs/heads/main", old, new)]
    )


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("git merge --no-edit 'main' 2>&1 | tail", BaseMerge(True, ())),
        ("git merge -X theirs main && make", BaseMerge(True, ("theirs",))),
        ("git stash && git merge main", BaseMerge(False, ())),
        ("git merge --squash main", BaseMerge(False, ())),
        ("git rebase main", BaseMerge(False, ())),
        ("git merge-base main HEAD; git merge main2; echo git merge main", None),
        ("git commit -F - <<E\ngit merge main\nE", None),
    ],
)
def test_a_merge_of_the_base_is_recognised(line, found):
    assert find_merge(line, "main") == found


async def test_the_router_merges_only_a_base_that_changed_protected_files(thread):
    project = thread.shop
    project.sh(f"touch b; {COMMIT}")
    assert not (await call(thread, "git merge main")).remind
    project.sh(PROTECTED)

    assert "command of its own" in (await call(thread, "git rebase main")).deny
    assert not (project.worktree / "b").exists()
    assert "has merged main" in (await call(thread, "git merge main")).remind
    assert (project.worktree / ".claude/settings.json").exists()


async def test_a_merge_that_a_hard_rule_forbids_is_not_made(thread):
    thread.shop.sh(PROTECTED)
    await thread.say("!remember --hard never run `git merge`")

    assert (await call(thread, "git merge main")).deny
    assert not (thread.shop.worktree / ".claude").exists()


async def test_a_base_that_a_run_moved_is_merged_only_once_the_user_keeps_it(thread):
    await move_main(thread)
    thread.shop.sh(f"git reset -q --hard; {PROTECTED}")

    assert "must first put it back" in (await call(thread, "git merge main")).deny
    assert await thread.ask("!keeprefs") == ["RefsNote.kept"]
    assert "has merged main" in (await call(thread, "git merge main")).remind


async def test_a_move_is_reported_once_while_the_run_continues(thread):
    project = thread.shop
    project.turns.append(("",))
    await thread.say("go on")
    await move_main(thread)

    await project.harness.continue_run(ToolFinished(""), ToolFinished(""))

    assert len(thread.all(RefsMoved)) == 1 and await waiting(project.harness) == ["moved_refs"]
    assert await thread.ask("!putback") == ["RefsPutBack"] and "a" not in project.files()
    assert await waiting(project.harness) == []
    assert await thread.ask("!putback") == ["RefsNote.none"]


async def test_a_move_by_a_stopped_run_is_reported(thread):
    thread.shop.turns.append(("",))
    await thread.say("go on")
    await move_main(thread)

    assert "RefsMoved" in await thread.ask("stop")


async def test_a_move_before_a_crash_is_reported_and_its_button_survives_a_restart(thread):
    await move_main(thread)
    await thread.shop.harness.restart(crash=True)
    await thread.shop.harness.restart()

    [notice] = thread.all(RefsMoved)
    await thread.press(notice.actions[0])

    assert "a" not in thread.shop.files()


async def test_an_upstream_that_changes_a_protected_file_is_merged_by_the_router(thread):
    project, team = thread.shop, thread.shop.root / "team"
    project.sh(f"git clone -q . {team}; git remote add origin {team}; (cd {team}; {PROTECTED})")
    project.sh("git fetch -q origin; git branch -qu origin/main")
    assert "The router has merged origin/main" in str(await call(thread, "git merge origin/main"))
    assert (project.worktree / ".claude/settings.json").exists()
