"""Continuing a terminal session, with its uncommitted work."""

import json
import os
import re
import uuid

import pytest

from relay.host import HostError
from router.commands.starting.notices import CopyEnded, CopyOffered, SessionMenu
from router.model.notices import Attached


def begin_session(disk, cwd, *prompts, at=1000, entrypoint="cli"):
    session = str(uuid.uuid4())
    folder = disk.home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(cwd))
    folder.mkdir(parents=True, exist_ok=True)
    common = {"type": "user", "cwd": str(cwd), "entrypoint": entrypoint}
    lines = [json.dumps(common | {"message": {"content": prompt}}) for prompt in prompts]
    (file := folder / f"{session}.jsonl").write_text("\n".join([*lines, '{"cut sh']))
    os.utime(file, (at, at))
    return session


def worktree(disk):
    [found] = disk.top.glob("data/*/worktrees/[!.]*")
    return found


async def workspace_of(harness):
    async with harness.store.transaction() as tx:
        [lane] = await tx.lanes.iterations("shop")
    return lane.workspace


async def test_the_menu_has_this_projects_terminal_sessions_latest_first(harness, disk):
    disk.git(disk.shop, "worktree", "add", "--quiet", disk.top / "mine")
    old = begin_session(
        disk, disk.shop, "<command-name>/clear</command-name>", "修一下\n登录", at=1
    )
    new = begin_session(disk, disk.top / "mine", [{"type": "text", "text": "add a cart"}], at=2)
    begin_session(disk, disk.shop, "the router's own", entrypoint="sdk-cli")
    begin_session(disk, disk.root / "shop-admin", "another project")
    thread = harness.thread()

    assert await thread.ask("resume：") == ["SessionMenu"]

    menu = thread.last(SessionMenu)
    assert [one.first_words for one in menu.sessions] == ["add a cart", "修一下 登录"]
    await harness.restart()
    await thread.press(menu.actions[1])
    await thread.say(f"resume:{new[:8]}")
    assert [notice.session for notice in thread.all(Attached)] == [old, new]
    assert thread.all(CopyOffered) == []


async def test_uncommitted_work_is_copied_in_and_the_checkout_is_untouched(harness, disk):
    shop, thread = disk.shop, harness.thread()
    (shop / "a.txt").write_text("staged\n")
    disk.git(shop, "add", "a.txt")
    (shop / "a.txt").write_text("edited\n")
    (shop / "b.txt").unlink()
    (shop / "新.bin").write_bytes(b"\0\xff")
    (shop / "huge.bin").touch()
    os.truncate(shop / "huge.bin", 21 * 2**20)
    await thread.say(f"resume:{begin_session(disk, shop / 'packages', 'go')}")
    before = disk.git(shop, "status", "--porcelain")
    offer = thread.last(CopyOffered)
    assert offer.work.first_files == ("a.txt", "b.txt", "新.bin")
    (worktree(disk) / "own.txt").write_text("mine\n")

    await thread.press(*offer.actions)

    tree = worktree(disk)
    assert thread.last(CopyEnded) == CopyEnded("copied", 3, ("huge.bin",))
    assert (tree / "a.txt").read_text() == "edited\n" and not (tree / "b.txt").exists()
    assert (tree / "新.bin").read_bytes() == b"\0\xff" and (tree / "own.txt").exists()
    assert disk.git(shop, "status", "--porcelain") == before
    (shop / "huge.bin").unlink()
    assert await thread.ask("!copy") == ["CopyEnded.nothing"]


async def test_a_copy_never_overwrites_the_iterations_own_version(harness, disk):
    thread = harness.thread()
    for name in ("a.txt", "b.txt"):
        (disk.shop / name).write_text("terminal\n")
    await thread.say(f"resume:{begin_session(disk, disk.shop, 'go')}")
    (worktree(disk) / "a.txt").write_text("iteration\n")

    await thread.say("!copy")

    assert thread.last(CopyEnded) == CopyEnded("conflict", files=("a.txt",))
    texts = [(worktree(disk) / name).read_text() for name in ("a.txt", "b.txt")]
    assert texts == ["iteration\n", "first\n"]


async def test_a_copy_names_the_branch_whose_commits_it_leaves_behind(harness, disk):
    thread, mine = harness.thread(), disk.top / "mine"
    disk.git(disk.shop, "worktree", "add", "--quiet", "-b", "cart", mine)
    (mine / "b.txt").write_text("committed\n")
    disk.git(mine, "commit", "--quiet", "--all", "-m", "Begin the cart")
    (mine / "a.txt").write_text("cart\n")
    await thread.say(f"resume:{begin_session(disk, mine, 'go')}")

    await thread.say("!copy")

    assert thread.last(CopyEnded) == CopyEnded("copied", 1, branch="cart")
    assert disk.git(worktree(disk), "log", "--format=%s") == "Begin"
    await harness.host.change_base(await workspace_of(harness), "cart", "")
    assert disk.git(worktree(disk), "log", "-1", "--format=%s") == "Begin the cart"
    assert (worktree(disk) / "a.txt").read_text() == "cart\n"


async def test_nothing_is_copied_from_another_repository_or_under_a_run(harness, disk):
    other, thread = disk.repository(disk.root / "other", "a.txt"), harness.thread()
    (other / "a.txt").write_text("other\n")
    assert (await thread.ask(f"resume:{begin_session(disk, other, 'go')}"))[-1] == "Attached"

    harness.host.next_run()
    await thread.say("go")

    assert await thread.ask("!copy") == ["CopyEnded.busy"]


async def copy_and_go_on(harness, disk):
    """Copy a terminal's work into an iteration and add to it. Returns a function that merges."""
    shop, thread = disk.shop, harness.thread()
    (shop / "a.txt").write_text("staged\n")
    disk.git(shop, "add", "a.txt")
    for name in ("a.txt", "新.txt"):
        (shop / name).write_text("half\n")
    (shop / "b.txt").unlink()
    await thread.say(f"resume:{begin_session(disk, shop, 'go')}")
    await thread.say("!copy")
    tree, workspace = worktree(disk), await workspace_of(harness)
    for name in ("a.txt", "built.log"):
        (tree / name).write_text("done\n")
    disk.git(tree, "add", "--all")
    disk.git(tree, "commit", "--quiet", "-m", "Finish")
    old, new = (disk.git(one, "rev-parse", "HEAD") for one in (shop, tree))
    return lambda: harness.host.repo.advance(str(shop), "main", old, new, workspace.iteration)


async def test_copied_work_does_not_block_its_own_merge_and_is_kept(harness, disk):
    merge, shop = await copy_and_go_on(harness, disk), disk.shop
    (shop / "notes.txt").write_text("later\n")

    assert await merge()

    assert (shop / "a.txt").read_text() == "done\n"
    assert disk.git(shop, "status", "--porcelain") == "?? notes.txt"
    kept = disk.git(shop, "rev-parse", "--glob=refs/hermes/checkpoints/checkout")
    assert disk.git(shop, "show", f"{kept}:a.txt", f"{kept}^:a.txt") == "half\nstaged"


@pytest.mark.parametrize("name", ["a.txt", "built.log"])
async def test_a_later_edit_or_an_ignored_file_in_the_way_is_never_replaced(harness, disk, name):
    merge, shop = await copy_and_go_on(harness, disk), disk.shop
    (shop / ".git/info/exclude").write_text("*.log\n")
    (shop / name).write_text("later\n")
    before = disk.git(shop, "status", "--porcelain=v2"), disk.git(shop, "diff")

    with pytest.raises(HostError, match=name):
        await merge()

    assert (disk.git(shop, "status", "--porcelain=v2"), disk.git(shop, "diff")) == before
    assert [(shop / one).read_text() for one in (name, "新.txt")] == ["later\n", "half\n"]
