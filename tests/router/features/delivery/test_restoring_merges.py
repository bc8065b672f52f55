"""A restored backup changes nothing in git."""

import shutil

from router.features.delivery.notices import UnrecordedMerge
from router.inbound.restoring import BotActivity, Restored
from router.store.recovery import backups


async def restore(harness, backup, *written_since):
    await harness.stop()
    shutil.copy(backup, harness.database)
    backups.detect_restore(harness.database)
    harness.clock.set(harness.clock.now() + 60)
    await harness.start()
    await harness.router.check_history(written_since, BotActivity())
    await harness.receive(*written_since)


async def test_a_rollback_of_a_later_merge_is_not_replayed_on_an_earlier_one(shop, tmp_path):
    thread, harness = await shop.open(), shop.harness
    await shop.merge(thread, "touch a")
    backups.create(harness.database, backup := tmp_path / "backup.db", ())
    await shop.merge(thread, "touch b")
    rollback = await thread.say("!rollback")
    head = shop.sh("git rev-parse main")

    await restore(harness, backup, rollback)
    assert thread.last(Restored).messages == ("!rollback",)
    assert shop.sh("git rev-parse main") == head
    assert shop.sh("git ls-files a b") == "a"


async def test_a_pending_finish_in_a_backup_merges_nothing(shop, tmp_path):
    thread, harness = await shop.open(), shop.harness
    await shop.work(thread, "touch a")
    harness.host.next_run()
    await thread.say("one more thing")
    await thread.say("finish iteration")
    backups.create(harness.database, backup := tmp_path / "backup.db", ())

    await restore(harness, backup)
    assert thread.last(Restored).stopped == 1
    await shop.work(thread, "touch b")
    assert shop.sh("git ls-files a b") == ""


async def restored_before_second_merge(shop, backup, *, is_rolled_back):
    thread = await shop.open()
    await shop.merge(thread, "touch a")
    backups.create(shop.harness.database, backup, ())
    await shop.merge(thread, "touch b")
    await restore(
        shop.harness, backup, *([await thread.say("!rollback")] if is_rolled_back else [])
    )
    return thread


async def test_a_merge_that_the_database_lacks_is_named_and_then_rolled_back(shop, tmp_path):
    thread = await restored_before_second_merge(shop, tmp_path / "backup.db", is_rolled_back=False)
    head = shop.sh("git rev-parse main")
    assert await thread.ask("!rollback") == ["UnrecordedMerge.in_force"]
    assert thread.last(UnrecordedMerge).in_force == head == shop.sh("git rev-parse main")

    [button] = thread.last(UnrecordedMerge).actions
    for _ in range(2):
        await thread.press(button)
        assert shop.sh("git ls-files a b") == "a"
    await thread.say("finish iteration")
    assert shop.sh("git ls-files a b") == "a\nb"


async def test_a_rollback_that_is_handled_again_leaves_the_earlier_merge(shop, tmp_path):
    thread = await restored_before_second_merge(shop, tmp_path / "backup.db", is_rolled_back=True)
    head = shop.sh("git rev-parse main")
    await thread.press(thread.last(Restored).actions[0])
    assert thread.last(UnrecordedMerge).why == "other"
    assert shop.sh("git rev-parse main") == head

    await thread.press(*thread.last(UnrecordedMerge).actions)
    assert shop.sh("git ls-files a b") == ""
    assert await thread.ask("!rollback") == ["UnrecordedMerge.all_undone"]


async def test_the_next_merge_brings_back_one_whose_rollback_the_database_lacks(shop, tmp_path):
    thread = await restored_before_second_merge(shop, tmp_path / "backup.db", is_rolled_back=True)
    await thread.press(thread.last(Restored).actions[1])
    await shop.merge(thread, "touch c")
    assert shop.sh("git ls-files a b c") == "a\nb\nc"
