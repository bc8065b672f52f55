"""Failed gates and rollbacks are in the project's history, with their causes."""

from router.features.memory.notices import Found
from tests.router.harness import HOUR


async def found(thread, words):
    assert await thread.ask(f"!search {words}") == ["Found.search"]
    return [(record.kind, record.text) for record in thread.last(Found).records]


async def test_every_failed_smoke_check_is_found_with_its_output(shop):
    thread = await shop.open(smoke_check="echo no such table; false")
    await shop.work(thread, "touch a")
    for _ in range(3):
        await thread.ask("finish iteration")
    failures = await found(thread, "smoke")
    assert [kind for kind, _ in failures] == ["gate_failed"] * 3
    assert all("smoke failed" in text and "no such table" in text for _, text in failures)
    assert await found(thread, "失败") == failures


async def test_a_rollback_is_found_by_its_cause_and_by_its_output(shop):
    thread = await shop.open(health_check="! cat bad 2> /dev/null")
    await shop.merge(thread, "echo boom > bad")
    await shop.harness.wait(HOUR)
    records = await found(thread, "regression boom")
    assert [kind for kind, _ in records] == ["rollback", "gate_failed"]


async def test_a_rollback_that_the_user_asked_for_says_so_and_is_no_failed_gate(shop):
    thread = await shop.open()
    await shop.merge(thread, "touch a")
    await thread.ask("!rollback")
    assert await found(thread, "rollback") == [("rollback", "(the user asked for it)")]
    assert await thread.ask("!search gate") == ["MemoryNote.no_hits"]
