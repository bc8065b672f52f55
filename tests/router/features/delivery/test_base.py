"""Which branch an iteration lands on, and the way on when that, or its project, is gone."""

import pytest

from router.commands.results.notices import DiffShown
from router.features.delivery.notices import BaseChanged, BaseConflict, ChooseBase, DeliveryStatus
from router.model.notices import BindingReceipt, Bound, Held
from tests import projects
from tests.router.features.delivery.shop import COMMIT, MERGED
from tests.router.features.delivery.test_results import buttons
from tests.router.harness import DAY

ON_LAPTOP = f"git switch -qc wip/laptop; echo half done > wip; {COMMIT}"


@pytest.mark.parametrize("typed", ["!base main", "！ＢＡＳＥ `Main`。"])
async def test_a_hot_fix_begun_on_the_laptops_branch_lands_on_main_without_its_work(shop, typed):
    shop.sh(ON_LAPTOP)
    thread = await shop.open()
    await shop.work(thread, "touch fix")
    assert thread.last(BindingReceipt).base == "wip/laptop"
    for _ in range(2):
        await thread.say(typed)
        assert thread.last(BaseChanged) == BaseChanged("main", 1, "")
    assert (
        await thread.ask("finish iteration") == MERGED
        and thread.last(DeliveryStatus).merged.base == "main"
    )
    assert shop.files() == ["README.md", "fix"] and not (shop.worktree / "wip").exists()
    assert shop.sh("git branch --show-current; ls") == "wip/laptop\nREADME.md\nwip"


@pytest.mark.parametrize("is_rolled_back", [True, False])
async def test_work_that_was_merged_into_the_wrong_branch_can_still_land(shop, is_rolled_back):
    shop.sh(ON_LAPTOP)
    thread = await shop.open()
    await shop.merge(thread, "touch fix")
    if is_rolled_back:
        await thread.say("!rollback")
    await thread.say("!base main")
    assert await thread.ask("finish iteration") == MERGED and shop.files() == ["README.md", "fix"]


async def test_the_base_can_be_chosen_first_or_in_the_config(shop):
    shop.sh(f"git branch develop; {ON_LAPTOP}")
    thread = await shop.open(base="develop")
    await shop.work(thread, "test ! -e wip; touch a")
    assert thread.last(BindingReceipt).base == "develop"

    other = shop.harness.thread("other")
    assert await other.ask("!base wip/laptop") == ["BindingReceipt.new", "BaseChanged"]
    assert (
        await shop.merge(other, "cp wip b") == MERGED
        and other.last(DeliveryStatus).merged.base == "wip/laptop"
    )
    assert await other.ask("!base nonsense") == ["ChooseBase.unknown"]
    assert await other.ask("!base") == ["ChooseBase.asked"]
    assert other.last(ChooseBase).branches == ("develop", "main")


async def test_a_configured_base_that_does_not_exist_holds_the_request_until_one_is_chosen(shop):
    thread = await shop.open(base="master")
    await thread.say("hello")
    assert thread.unread()[-1] == "ChooseBase.missing"
    offered = buttons(thread.last(ChooseBase))
    assert list(offered) == ["main", "Retry"]
    await thread.press(offered["main"])
    assert thread.unread() == ["BaseChanged", "Answer"]


async def test_commits_that_conflict_with_the_new_base_change_nothing(shop):
    shop.sh(ON_LAPTOP)
    thread = await shop.open()
    await shop.work(thread, "echo done > wip")
    head = shop.sh("git rev-parse HEAD", shop.worktree)
    assert await thread.ask("!base main") == ["BaseConflict.conflict"]
    assert shop.sh("git rev-parse HEAD; git status --porcelain", shop.worktree) == head

    start = thread.last(BaseConflict).start
    rebase = f"git rebase --onto main {start} || (git add wip; GIT_EDITOR=: git rebase --continue)"
    await shop.work(thread, f"({rebase}) > /dev/null 2>&1; touch a")
    assert await thread.ask("!base main") == ["BaseChanged"]
    assert await thread.ask("finish iteration") == MERGED and "wip" in shop.files()


async def test_uncommitted_work_and_a_running_task_are_not_disturbed(shop):
    shop.sh(ON_LAPTOP)
    thread = await shop.open()
    shop.turns.append(("echo mine > wip",))
    await thread.say("take your time")
    assert await thread.ask("!base main") == ["DeliveryNote.base_busy"]
    await thread.say("stop")
    assert await thread.ask("!base main") == ["Backlog.failed"]
    assert shop.sh("cat wip", shop.worktree) == "mine"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("git branch -m main master", "git branch -m master main"),
        (ON_LAPTOP, "git switch -q main; git branch -qD wip/laptop"),
        ("git switch -q --detach", "git switch -q main"),
    ],
    ids=["renamed", "deleted", "detached"],
)
async def test_with_its_base_gone_finishing_offers_the_others(shop, before, after):
    shop.sh(before)
    thread = await shop.open()
    await shop.work(thread, "touch fix")
    shop.sh(after)
    await thread.say("!diff")
    assert "b/fix" in thread.last(DiffShown).patch and "wip" not in thread.last(DiffShown).patch
    assert await thread.ask("finish iteration") == ["ChooseBase.gone"]
    await thread.press(*thread.last(ChooseBase).actions)
    assert await thread.ask("finish iteration") == MERGED and shop.files() == ["README.md", "fix"]


async def test_a_merge_is_rolled_back_from_a_base_that_has_been_renamed(shop):
    thread = await shop.open()
    await shop.merge(thread, "touch fix")
    shop.sh("git branch -m main trunk")
    await thread.say("!base trunk")
    assert (await thread.ask("!rollback"))[-1] == "RolledBack.undone"
    assert shop.sh("ls") == "README.md"


async def test_a_thread_that_is_opened_in_mid_rebase_lands_on_the_branch_being_rebased(shop):
    shop.sh(f"touch b; {COMMIT}; ! git rebase -q --exec false HEAD~ 2> /dev/null")
    thread = await shop.open()
    await shop.work(thread, "touch fix")
    shop.sh("git rebase --continue 2> /dev/null")
    assert (
        thread.last(BindingReceipt).base == "main"
        and await thread.ask("finish iteration") == MERGED
    )


@pytest.mark.parametrize("name", ["shop", "store"])
async def test_a_project_that_has_moved_takes_its_iterations_along_once_bound_again(shop, name):
    projects.add_submodule(shop.path, shop.env)
    projects.add_ignored_files(shop.path, shop.env)
    archived = await shop.open()
    await shop.merge(archived, "touch old; echo mine > .env")
    await shop.harness.skip(3 * DAY + 60)
    thread = shop.harness.thread("fresh")
    await shop.work(thread, "touch fix; echo mine > .env")
    shop.sh(f"mkdir ../../work; mv {shop.path} ../../work/{name}")
    shop.path = shop.root / "work" / name
    await shop.harness.restart(projects={name: {"path": shop.path}})

    await thread.say("hello")
    assert "bind project" in thread.last(Held).detail
    await shop.harness.channel.say(f"bind project {name}")
    assert shop.harness.channel.last(Bound).moved == 2 and thread.unread()[-1] == "Answer"
    assert await shop.merge(thread, "cp .env seen; cp vendor/lib/lib.py .") == MERGED
    assert (await archived.ask("!rollback"))[-1] == "RolledBack.undone"
    await shop.work(archived, "cp .env seen")
    assert {"fix", "seen", "lib.py"} <= set(shop.files()) and "old" not in shop.files()


async def test_in_a_project_that_was_cloned_again_an_iteration_starts_afresh_when_told(shop):
    thread = await shop.open()
    await shop.work(thread, "echo the only copy > fix")
    shop.sh("git clone -q --single-branch . ../new; cd ..; rm -rf shop; mv new shop")
    await thread.say("hello")
    assert "!base" in thread.last(Held).detail
    assert await thread.ask("!base main") == ["BaseChanged", "Answer"]
    assert shop.sh(f"cat {thread.last(BaseChanged).kept}/fix") == "the only copy"


async def test_a_base_that_does_not_exist_cannot_be_set_from_the_chat(shop):
    thread = await shop.open()
    shop.sh("git branch develop")
    assert await thread.ask("!config base devlop") == ["SettingRefused.choice"]
    assert await thread.ask("!config base develop") == ["SettingShown.changed_for_new"]
