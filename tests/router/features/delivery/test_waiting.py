"""Which deliveries wait for the user."""

from relay import runs
from router.features.delivery import review
from router.model.notices import Overview
from tests.router.commands.test_agenda import shown, waiting
from tests.router.features.delivery.shop import COMMIT, deliver
from tests.router.features.delivery.test_results import change
from tests.router.harness import DAY, QUOTA


async def test_finished_work_waits_until_it_is_merged_and_a_rollback_does_not(shop):
    thread, harness = await shop.open(), shop.harness
    await shop.work(thread, "touch a", deliver("T1"))
    await harness.skip(4 * DAY)
    assert await waiting(harness) == ["unmerged"]
    await thread.say("status")
    assert thread.last(Overview).state == "unmerged"

    await thread.say("finish iteration")
    assert await waiting(harness) == []
    await thread.say("!rollback")
    assert shop.files() == ["README.md"] and await waiting(harness) == []

    await shop.work(thread, "touch b", deliver("T1"))
    assert await waiting(harness) == ["unmerged"]
    await thread.say("abandon iteration")
    assert await waiting(harness) == []


async def test_a_halted_merge_and_a_reverted_one_wait(shop):
    thread = await shop.open(smoke_check="test ! -e broken", deploy="! cat bad")
    await shop.work(thread, "touch broken", deliver("T1"))
    await thread.say("finish iteration")
    assert await waiting(shop.harness) == ["halted"]

    await shop.merge(thread, "rm broken; echo boom > bad")
    assert await waiting(shop.harness) == ["reverted"]


async def test_a_reviewers_outage_is_parked_work_and_its_refused_login_waits(shop):
    thread, harness = await shop.open("codex"), shop.harness
    harness.host.outages[review.CODEX] = QUOTA
    await shop.merge(thread, "touch a")
    agenda = await shown(harness.channel)
    assert not agenda.waiting and [row.kind for row in agenda.working] == ["parked"]

    harness.host.outages[review.CODEX] = runs.ProviderDown(runs.OutageKind.ACCOUNT, "log in")
    await harness.wait(60)
    assert await waiting(harness) == ["unreviewed"]


async def test_changes_wait_even_if_claude_did_not_deliver_them(shop):
    thread = await shop.open()
    await thread.say("only a question")
    assert await waiting(shop.harness) == []

    shop.turns.append(("", runs.PendingToolCall("1", "Bash", "touch a", "touch a", is_shell=True)))
    await thread.say("change it")
    shop.sh(f"touch a; {COMMIT}", shop.worktree)
    await shop.harness.continue_run(runs.Answered("done"))
    assert await waiting(shop.harness) == ["unmerged"]

    await thread.say("finish iteration")
    await thread.say("!rollback")
    assert await waiting(shop.harness) == []


async def test_finished_changes_still_wait_after_a_later_turn_is_stopped(shop):
    thread = await shop.open()
    await change(shop, thread, "touch a")
    shop.turns.append(("", runs.PendingToolCall("1", "Bash", "touch b", "touch b", is_shell=True)))
    await thread.say("one more thing")
    shop.sh("touch b", shop.worktree)
    await thread.say("stop")

    assert await waiting(shop.harness) == ["unmerged"]


async def test_a_reviewers_outage_pings_once_over_several_iterations(shop):
    threads = [await shop.open("codex"), shop.harness.thread("other")]
    shop.harness.host.outages[review.CODEX] = QUOTA
    for thread in threads:
        assert (await shop.merge(thread, "touch a"))[-1] == "ReviewWaits"

    assert [thread.posts[-1].pinged is not None for thread in threads] == [True, False]


async def test_a_halted_merges_row_shows_the_failure_and_not_the_command(shop):
    thread = await shop.open(smoke_check="echo begun; echo == 2 failed ==; echo took 1s; false")
    await shop.merge(thread, "touch a")

    assert [row.text for row in (await shown(shop.harness.channel)).waiting] == ["2 failed"]
