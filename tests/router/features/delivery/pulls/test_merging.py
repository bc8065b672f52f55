"""Merging, closing and reverting a pull request."""

import pytest

from relay.forges.base import MergeMethod
from router.features.delivery.notices import RolledBack
from router.features.delivery.pulls.notices import PullClosed
from tests.router.features.delivery.pulls.team import POLL
from tests.router.harness import HOUR

TWO_COMMITS = "echo 1 > form; git add form; git commit -qm form; echo 1 > login"


@pytest.mark.parametrize("method", MergeMethod)
async def test_work_is_merged_reverted_and_merged_again_by_any_method(team, method):
    team.forge.methods, deployed = (method,), team.shop.root / "deployed"
    thread = await team.propose(TWO_COMMITS, deploy=f"echo $(ls) >> {deployed}")
    team.push_as_colleague("main", "echo 1 > theirs")
    await team.merge()
    assert (team.status.why, await team.waiting()) == ("merged", [])

    await thread.say("!rollback")
    assert (team.pull.reverts, "login" in team.files()) == (1, True)
    await team.merge()
    assert thread.last(RolledBack).why == "undone"

    await team.shop.merge(thread, "echo 2 > login")
    await team.merge()
    whole = "README.md form login theirs"
    assert deployed.read_text().splitlines() == [whole, "README.md theirs", whole]


async def test_work_continues_on_the_same_lines_after_a_squash(team):
    team.forge.methods = (MergeMethod.SQUASH,)
    thread = await team.propose()
    await team.merge()

    await team.shop.merge(thread, "echo 2 > login")
    await team.merge()

    assert (team.shop.sh("cat login"), len(team.shop.tasks)) == ("2", 2)


async def test_the_button_merges_only_the_commit_that_was_shown(team):
    thread = await team.propose()
    await team.ci("passed")
    button = team.status.actions[0]
    team.push_as_colleague(team.pull.branch, "echo 1 > theirs")

    await thread.press(button)

    assert team.findings == ["forge_head_moved", "foreign_head"]
    await team.ci("passed")
    assert (await thread.press(button)).why == "moved"
    assert team.files() == ["README.md"]


async def test_branch_protection_is_explained_and_a_merge_on_the_forge_is_noticed(team):
    await team.propose()
    team.forge.protection = "needs one approval"
    await team.merge()
    await team.harness.skip(HOUR)
    assert (team.findings, team.forge.calls.count("merge")) == (["forge_protected"], 1)

    team.forge.protection = ""
    await team.forge.merge(1, team.pull.commit, MergeMethod.MERGE)
    await team.harness.skip(POLL)

    assert (team.status.why, team.shop.files()) == ("merged", ["README.md", "login"])


async def test_a_close_on_the_forge_is_noticed_and_finishing_opens_another(team):
    thread = await team.propose()
    await team.forge.close_pull(1)
    await team.harness.skip(POLL)
    assert await team.waiting() == ["unmerged"]

    await thread.press(thread.last(PullClosed).actions[0])

    assert team.pull.number == 2


async def test_work_that_missed_the_merge_gets_a_pull_request_of_its_own(team):
    thread = await team.propose()
    await team.forge.merge(1, team.pull.commit, MergeMethod.MERGE)
    await team.shop.merge(thread, "echo 1 > late")
    assert await team.harness.rows("SELECT merged FROM lanes WHERE name != ''") == [(0,)]

    await thread.say("finish iteration")

    assert (team.pull.number, team.shop.files()) == (2, ["README.md", "login"])


async def test_nothing_is_deployed_until_the_local_base_can_catch_up(team):
    await team.propose(deploy="touch ../deployed")
    team.shop.sh("echo mine > login")
    await team.merge()
    assert (team.findings, await team.waiting()) == (["pull_not_caught_up"], ["pull_blocked"])
    assert not (team.shop.path / "../deployed").exists()

    team.shop.sh("rm login")
    await team.press("pull_retry")

    assert (team.shop.path / "../deployed").exists()


async def test_a_regression_opens_a_reverting_pull_request_that_the_user_may_close(team):
    thread = await team.propose(health_check="test ! -f login")
    await team.merge()
    await team.harness.wait(POLL)
    assert (team.pull.reverts, team.findings, team.pings[-1]) == (1, ["regression"], "pushing")

    await thread.say("!pr close")

    assert (thread.last(PullClosed).why, team.status.why) == ("revert", "merged")
    assert "login" in team.files()


async def test_a_rollback_follows_a_colleagues_revert_and_keeps_the_work(team):
    thread = await team.propose()
    await team.merge()
    team.push_as_colleague("main", "git revert -m1 --no-edit HEAD; echo new > theirs")

    await thread.say("!rollback")
    assert (list(team.forge.pulls), team.shop.files()) == ([1], ["README.md", "theirs"])

    await thread.say("finish iteration")
    await team.merge()
    assert team.shop.files() == ["README.md", "login", "theirs"]


async def test_a_check_that_fails_after_the_button_was_shown_stops_the_merge(team):
    await team.propose()
    await team.ci("passed")
    team.forge.report(team.pull.commit, "tests", "failed")

    await team.press("pull_merge")

    assert (team.findings, team.files()) == (["checks_changed"], ["README.md"])
