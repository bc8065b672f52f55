"""Forks of an iteration that uncommitted work was copied into."""

from router.model.notices import ForkOpened
from tests.router.starting.test_sessions import begin_session


async def test_copied_work_does_not_block_the_merge_of_a_fork_of_a_fork(harness, disk):
    shop, thread = disk.shop, harness.thread()
    (shop / "a.txt").write_text("half\n")
    await thread.say(f"resume:{begin_session(disk, shop, 'go')}")
    await thread.say("!copy")
    for title in ("second", "third"):
        await thread.say(f"!fork {title}")
        thread = harness.thread(place=thread.last(ForkOpened).place)
    [tree] = disk.top.glob("data/*/worktrees/[!.]*third")
    (tree / "a.txt").write_text("done\n")
    disk.git(tree, "commit", "--quiet", "--all", "-m", "Finish")
    old, new = (disk.git(one, "rev-parse", "HEAD") for one in (shop, tree))

    assert await harness.host.repo.advance(str(shop), "main", old, new, tree.name)

    assert (shop / "a.txt").read_text() == "done\n"
