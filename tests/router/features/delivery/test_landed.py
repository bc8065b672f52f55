"""Work that reached the base without the router: squashed, rebased or merged by hand."""

import pytest

from router.features.delivery.notices import Halted, LandedAlready
from tests.router.features.delivery.shop import COMMIT, MERGED, halt_reasons

BRANCH = "$(git for-each-ref --format='%(refname:short)' refs/heads/iteration)"
SQUASH = f"git merge -q --squash {BRANCH} > /dev/null 2>&1; git commit -qm squashed"
REBASE = f"git cherry-pick ..{BRANCH}"
MERGE = f"git merge -q --no-ff --no-edit {BRANCH}"
EDIT_IT = f"sed -i s/five/FIVE/ list; {COMMIT}"


async def two_commits(shop, reviewer="off"):
    """The base has moved too, close to the lines that they change."""
    shop.sh(f"seq 9 > list; {COMMIT}")
    thread = await shop.open(reviewer)
    await shop.work(thread, f"touch a; echo b > b; {COMMIT}; sed -i s/5/five/ list")
    shop.sh(f"sed -i s/3/three/ list; {COMMIT}")
    return thread


@pytest.mark.parametrize(
    "landing",
    [SQUASH, f"{SQUASH}; {EDIT_IT}", f"{REBASE}; {EDIT_IT}", MERGE],
    ids=["squashed", "squashed and edited", "rebased and edited", "merged"],
)
async def test_landed_work_is_marked_merged_and_goes_on_from_the_base(shop, landing):
    thread = await two_commits(shop, "claude")
    shop.sh(landing)
    tip = shop.sh("git rev-parse main")
    assert await thread.ask("finish iteration") == ["LandedAlready"]
    assert shop.sh("git rev-parse main") == tip and not shop.reviews
    assert (await shop.merge(thread, "sed -i 's/five/cinq/I' list"))[-1:] == MERGED
    assert shop.sh("git diff --numstat main^ main") == "1\t1\tlist" and len(shop.tasks) == 2


@pytest.mark.parametrize(
    "landing",
    [
        f"{SQUASH}; git revert --no-edit HEAD",
        f"{SQUASH}; git revert -n HEAD; sed -i s/9/nine/ list; {COMMIT}",
        f"{REBASE}; git revert -n HEAD; {COMMIT}",
    ],
    ids=["by git", "among other changes", "in part"],
)
async def test_a_copy_that_was_reverted_is_merged_again(shop, landing):
    thread = await two_commits(shop)
    shop.sh(landing)
    assert await thread.ask("finish iteration") == MERGED
    assert {"a", "b"} < {*shop.files()} and "five" in shop.sh("cat list")


async def test_a_merge_by_hand_that_was_reverted_is_brought_back_only_by_a_tap(shop):
    thread = await two_commits(shop)
    shop.sh(f"{MERGE}; git revert --no-edit -m1 HEAD")
    assert await thread.ask("finish iteration") == ["Halted.conflict"]
    assert halt_reasons(thread) == ["taken_out"] and len(shop.tasks) == 1
    shop.script_turn("git merge -q main; git revert -n HEAD")
    await thread.press(*thread.last(Halted).actions)
    assert thread.unread()[-1:] == MERGED and "five" in shop.sh("cat list")


@pytest.mark.parametrize("landing", [SQUASH, REBASE], ids=["squashed", "rebased"])
@pytest.mark.parametrize(("script", "line"), [("s/five/cinq/", "cinq"), ("s/five/5/", "5")])
async def test_work_added_after_landing_does_not_conflict_with_itself(shop, landing, script, line):
    thread = await two_commits(shop)
    shop.sh(landing)
    await shop.work(thread, f"sed -i {script} list; git rm -q b")
    head = shop.sh("git rev-parse HEAD", shop.worktree)
    assert await thread.ask("finish iteration") == MERGED and len(shop.tasks) == 2
    assert shop.sh("cat list").split()[2:5] == ["three", "4", line] and "b" not in shop.files()
    shop.sh(f"git merge-base --is-ancestor {head} {BRANCH}")  # a push needs no force


async def test_newer_work_that_conflicts_with_anothers_leaves_claude_only_that_conflict(shop):
    thread = await two_commits(shop)
    shop.sh(SQUASH)
    await shop.work(thread, "sed -i s/3/trois/ list; echo c > b")
    await thread.say("finish iteration")
    prompt = shop.tasks[-1].spec.prompt
    first = prompt.context[0].split("`")[1]
    unmerged = f"{first} > /dev/null || git diff --name-only --diff-filter=U"
    assert prompt.text == shop.sh(unmerged, shop.worktree) == "list"


async def test_the_same_lines_in_another_place_are_not_the_work(shop):
    shop.sh(f"seq 9 > list; {COMMIT}")
    thread = await shop.open()
    await shop.work(thread, "sed -i 2anew list")
    shop.sh(f"sed -i 7anew list; {COMMIT}")
    assert await thread.ask("finish iteration") == MERGED and shop.sh("grep -c new list") == "2"


async def test_a_squash_on_the_remote_is_seen_though_the_base_has_commits_of_its_own(shop):
    shop.sh("git clone -q . ../../team; git remote add origin ../../team; git fetch -q")
    shop.sh("git branch -qu origin/main")
    thread = await shop.open()
    await shop.work(thread, "echo a > a")
    shop.sh(f"echo a > a; {COMMIT}", shop.root / "team")
    shop.sh(f"touch mine; {COMMIT}; git fetch -q")
    await thread.say("finish iteration")
    assert thread.last(LandedAlready).base == "origin/main" and "a" not in shop.files()
