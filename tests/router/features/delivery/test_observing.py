"""The fourth gate, and rolling back."""

import asyncio
from itertools import pairwise

from router.features.delivery.notices import DeliveryStatus, RolledBack
from router.model.notices import Overview
from tests.router.features.delivery.shop import COMMIT, MERGED, gate_states
from tests.router.harness import HOUR, MINUTE

ROLLING, UNDONE = "DeliveryNote.rolling_back", "RolledBack.undone"


def health(shop, *codes):
    """A check that exits with these in turn, the baseline first, and then with 0."""
    file = shop.root / "codes"
    file.write_text("".join(f"{code}\n" for code in codes))
    return f"c=$(head -1 {file}); sed -i.old 1d {file}; exit ${{c:-0}}"


async def test_flapping_is_no_regression_and_five_passes_span_the_window(shop):
    thread = await shop.open(health_check=health(shop, 0, 0, 1, 1, 0, 1), observe_for="200s")
    await shop.merge(thread, "touch a")
    await shop.harness.wait(MINUTE)
    await shop.harness.restart(crash=True)
    await shop.harness.wait(HOUR)
    [(samples,)] = await shop.harness.rows("SELECT samples FROM changes")
    assert [b["at"] - a["at"] for a, b in pairwise(samples)] == [50, 20, 20, 50, 20, 50, 50]
    assert gate_states(thread)[::4] == ["done", "passed"] and "a" in shop.files()


async def test_after_a_failing_baseline_no_rollback_is_promised_or_made(shop):
    thread = await shop.open(health_check="false")
    await shop.merge(thread, "touch a")
    await shop.harness.wait(HOUR)
    assert gate_states(thread)[::4] == ["done", "unverified"] and "a" in shop.files()
    assert not thread.last(DeliveryStatus).merged.observe_for


async def test_a_failed_deploy_is_reverted_and_claude_gets_its_output(shop):
    thread = await shop.open(deploy="! cat bad")
    assert await shop.merge(thread, "touch a; echo boom > bad") == ["DeliveryStatus.gates", UNDONE]
    assert shop.files() == ["README.md"]
    shop.script_turn("rm bad")
    assert (await thread.ask("!mend"))[-1:] == MERGED
    assert "boom" in shop.tasks[-1].spec.prompt.text and shop.files() == ["README.md", "a"]


async def test_a_second_merge_waits_for_the_observation_and_a_new_request_calls_it_off(shop):
    first, harness = await shop.open(health_check="true"), shop.harness
    second, third = harness.thread("second"), harness.thread("third")
    await shop.merge(first, "touch a")
    assert (
        await shop.merge(second, "touch b")
        == await shop.merge(third, "touch c")
        == ["DeliveryStatus.gates"]
    )
    await second.ask("wait, that is wrong")
    await harness.wait(30 * MINUTE)
    assert (second.unread(), third.unread()) == (
        ["DeliveryNote.overtaken"],
        ["DeliveryStatus.merged"],
    )
    assert shop.files() == ["README.md", "a", "c"]


async def test_a_merge_queued_behind_a_regression_does_not_bring_it_back(shop):
    thread = await shop.open(health_check="test ! -e bad")
    await shop.merge(thread, "touch bad")
    assert await shop.merge(thread, "touch b") == ["DeliveryStatus.gates"]
    await shop.harness.wait(HOUR)
    assert thread.unread() == ["DeliveryNote.called_off", UNDONE] and shop.files() == ["README.md"]
    assert [bool(sample.finding) for sample in thread.last(RolledBack).samples] == [True] * 3


async def test_rollback_sent_twice_during_a_deploy_undoes_one_merge(shop):
    thread = await shop.open(deploy=f"ls > {shop.root}/deployed")
    await shop.merge(thread, "touch a")
    async with shop.blocking("deploy"):
        await shop.merge(thread, "touch b")
        assert await thread.ask("!rollback") == await thread.ask("!rollback") == [ROLLING]
        assert await thread.ask("finish iteration") == ["DeliveryNote.landing"]
        await thread.ask("status")
        assert "undoing" in str(thread.last(Overview))
    assert thread.unread() == [UNDONE]
    assert shop.sh("cat ../../deployed").split() == shop.files() == ["README.md", "a"]


async def test_a_request_during_a_rollbacks_deploy_still_finds_the_work(shop):
    thread = await shop.open(deploy="true")
    await shop.merge(thread, "touch a")
    async with shop.blocking("deploy"):
        await thread.say("!rollback")
        await thread.say("what went wrong?")
    assert (shop.worktree / "a").exists() and shop.files() == ["README.md"]


async def test_work_reverted_by_hand_or_twice_over_comes_back_whole(shop):
    thread = await shop.open()
    await shop.merge(thread, "echo 1 > a")
    shop.sh("git revert --no-edit -m 1 HEAD")
    assert await thread.ask("finish iteration") == MERGED and shop.sh("cat a") == "1"
    assert await thread.ask("!rollback") == [ROLLING, UNDONE] and shop.files() == ["README.md"]
    assert await shop.merge(thread, "touch b") == MERGED
    assert shop.files() == ["README.md", "a", "b"]


async def test_two_merges_rolled_back_in_turn_both_come_back(shop):
    thread = await shop.open()
    for text in "12":
        await shop.merge(thread, f"echo {text} > a")
    for _ in "12":
        await thread.say("!rollback")
    assert shop.files() == ["README.md"]
    assert await thread.ask("!rollback") == ["DeliveryNote.nothing_to_roll_back"]
    assert await thread.ask("finish iteration") == MERGED and shop.sh("cat a") == "2"


async def test_a_rollback_that_is_stuck_touches_nothing_and_can_be_sent_again(shop):
    thread = await shop.open()
    await shop.merge(thread, "echo 1 > a")
    shop.sh("git revert --no-edit -m 1 HEAD; git revert --no-edit HEAD")
    for in_the_way in ("echo mine > a", COMMIT):
        shop.sh(in_the_way)
        assert await thread.ask("!rollback") == [ROLLING, "RolledBack.stuck"]
        assert shop.sh("cat a") == "mine"
    shop.sh("git revert --no-edit HEAD")
    assert await thread.ask("!rollback") == [ROLLING, UNDONE] and shop.files() == ["README.md"]


async def test_a_deploy_that_had_ended_is_not_run_again_after_a_crash(shop):
    thread, host = await shop.open(deploy=f"echo ran >> {shop.root}/deploys"), shop.harness.host
    deploy = host.deploy

    async def never_heard_of(*arguments):
        await deploy(*arguments)
        await asyncio.Event().wait()

    host.deploy = never_heard_of
    assert await shop.merge(thread, "touch a") == ["DeliveryStatus.gates"]
    del host.deploy
    await shop.harness.restart(crash=True)
    assert thread.unread() == ["DeliveryStatus.merged"] and shop.sh("cat ../../deploys") == "ran"
    await thread.say("!rollback")
    assert shop.sh("cat ../../deploys") == "ran\nran"
