"""A restored backup changes nothing in git."""

import shutil

from router.restoring import Restored, Traces
from router.store import backups


async def restore(stage, backup, *written_since):
    await stage.stop()
    shutil.copy(backup, stage.database)
    backups.recognise(stage.database)
    stage.clock.set(stage.clock.now() + 60)
    await stage.start()
    await stage.router.check_history(written_since, Traces())
    await stage.receive(*written_since)


async def test_a_rollback_of_a_later_merge_is_not_replayed_on_an_earlier_one(shop, tmp_path):
    thread, stage = await shop.open(), shop.stage
    await shop.merge(thread, "touch a")
    backups.make(stage.database, backup := tmp_path / "backup.db", ())
    await shop.merge(thread, "touch b")
    rollback = await thread.say("!rollback")
    head = shop.sh("git rev-parse main")

    await restore(stage, backup, rollback)
    assert thread.last(Restored).messages == ("!rollback",)
    assert shop.sh("git rev-parse main") == head
    assert shop.sh("git ls-files a b") == "a"


async def test_a_wish_to_finish_in_a_backup_merges_nothing(shop, tmp_path):
    thread, stage = await shop.open(), shop.stage
    await shop.work(thread, "touch a")
    stage.host.next_run()
    await thread.say("one more thing")
    await thread.say("finish iteration")
    backups.make(stage.database, backup := tmp_path / "backup.db", ())

    await restore(stage, backup)
    assert thread.last(Restored).stopped == 1
    await shop.work(thread, "touch b")
    assert shop.sh("git ls-files a b") == ""
