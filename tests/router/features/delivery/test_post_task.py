"""State files and deliverables, and that delivery never costs a task."""

from router.features.delivery.notices import DeliverablesLeft
from router.model.notices import FileSent
from tests.router.features.delivery.shop import COMMIT


async def test_state_keeps_the_users_bytes_and_follows_the_iteration(shop):
    state, mine = shop.path / ".cc/STATE.md", "\ufeff# 我的\r\n\r\nnotes".encode()
    state.parent.mkdir()
    state.write_bytes(mine)
    thread = await shop.open()
    await shop.merge(thread, "touch a")
    assert state.read_bytes().startswith(mine + b"\n") and b"| merged |" in state.read_bytes()

    state.write_bytes(state.read_bytes().replace(b"|\n", b"|\r\n") + "后记\r\n".encode("gbk"))
    await thread.say("看 ```这里```\n")
    after = state.read_bytes()
    assert after.startswith(mine) and after.endswith("后记\r\n".encode("gbk"))
    assert after.count(b"| Iteration |") == after.count(b"| active |") == 1
    card = (shop.path / ".cc/tasks/2.md").read_text()
    assert "````\n看 ```这里```\n\n````" in card and "State: done" in card and "## Outcome" in card


async def test_a_tracked_state_file_is_left_alone(shop):
    shop.sh(f"mkdir .cc; echo ours > .cc/STATE.md; {COMMIT}")
    await (await shop.open()).say("hello")
    assert "-login | active |" in shop.sh("cat .cc/STATE.local.md")
    assert not shop.sh("git status --porcelain")


async def test_a_deliverable_is_posted_once_until_it_changes_and_ten_at_most(shop):
    thread = await shop.open()
    enter = "cd features/*/; mkdir -p deliverables; cd deliverables"
    stamp = "touch -t 203701010000 *"  # later than the stage's clock, whatever today is
    await shop.work(thread, f"{enter}; echo 1 | tee a > b; {stamp}")
    await shop.harness.restart(crash=True)
    await shop.work(thread, f"{enter}; echo 2 > b; {stamp}")
    assert [file.name for file in thread.all(FileSent)] == ["a", "b", "b"]
    await shop.work(thread, f"{enter}; touch $(seq 12); {stamp}")
    assert (len(thread.all(FileSent)), thread.last(DeliverablesLeft).count) == (13, 2)


async def test_switched_off_there_is_no_contract_tool_command_or_state_file(shop):
    thread = await shop.open(settings={"features": {"delivery": False}})
    assert (await thread.ask("finish iteration"))[-1] == "Answer"
    spec = shop.tasks[0].spec
    assert "Delivery contract" not in spec.system and "deliver" not in [t.name for t in spec.tools]
    assert not (shop.path / ".cc").exists()


async def test_a_lost_contract_unwritable_files_and_a_broken_worker_cost_no_task(shop, caplog):
    async def broken(*_):
        raise RuntimeError("broken")

    shop.sh("touch .cc ../contract.md")
    thread = await shop.open(contract=shop.path.parent / "contract.md")
    shop.sh("rm ../contract.md")
    assert (await thread.ask("one"))[-1] == "Answer"
    shop.harness.host.list_files = broken
    shop.sh("rm .cc")
    assert await thread.ask("two") == await thread.ask("three") == ["Answer"]

    del shop.harness.host.list_files
    await shop.harness.wait(600)
    assert "State: done" in shop.sh("cat .cc/tasks/3.md")
    assert "left out" in caplog.text and "broken" in caplog.text
    caplog.clear()


async def test_claude_is_told_the_command_that_runs_the_tests(shop):
    thread = await shop.open(smoke_check="CI=true npm test")
    await thread.say("fix it")
    assert "CI=true npm test" in shop.tasks[-1].spec.system
