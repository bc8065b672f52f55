"""The weekly clean-up of memory, and the proposals that come of it."""

from router.features.memory.notices import Governed
from router.features.proposals.notices import ProposalEnded, Proposed
from tests.router.features.memory.memory_harness import SUNDAY_NIGHT
from tests.router.harness import DAY

SHORT, LONG = "Run the tests before a commit", "Always run the tests before a commit"


async def proposed(memory, *entries):
    memory.write(*entries)
    await memory.harness.skip(7 * DAY)
    return memory.channel.last(Proposed)


async def test_it_runs_on_sunday_at_nine_in_the_evening_local_time_and_catches_up_once(memory):
    memory.write("one", "one")
    await memory.harness.skip(SUNDAY_NIGHT - 1)
    assert memory.entries() == ["one", "one"]
    await memory.harness.skip(1)
    assert memory.entries() == ["one"] and memory.channel.last(Governed).removed == ("one",)

    memory.write("x" * 1760, "two", "two")
    await memory.harness.restart(down_for=6 * DAY)
    assert memory.channel.unread() == ["Governed"] and len(memory.entries()) == 3
    await memory.harness.restart(down_for=15 * DAY)
    await memory.harness.restart()
    assert memory.channel.unread() == ["Governed"] and memory.entries() == ["x" * 1760, "two"]
    assert [page.file for page in memory.channel.last(Governed).nearly_full] == ["MEMORY.md"]


async def test_it_removes_only_exact_duplicates_and_dead_pointers(memory, tmp_path):
    (tmp_path / "there.md").touch()
    dead = [f"For style see {tmp_path}/gone.md.", f"部署详见 `{tmp_path}/没了.md`。"]
    kept = [
        "Prefer uv",
        "prefer uv",
        f"For style see {tmp_path}/there.md",
        f"see {tmp_path}/there.md#naming",
        f"详见 {tmp_path}/there.md第三节",
        f"see {tmp_path}/*.md",
        f"Never force-push; the reasons are many, see {tmp_path}/gone.md",
        "健康检查见 /health",
        "Schema → /openapi.json",
        "On the server see /no-such-folder/nginx/site.conf",
        "z" * 3000,
    ]
    memory.write(*dead, *kept, "Prefer uv")
    await memory.harness.skip(SUNDAY_NIGHT)
    assert memory.entries() == kept
    assert memory.channel.last(Governed).removed == (*dead, "Prefer uv")
    assert memory.host.runs == []


async def test_a_pointer_stays_where_its_file_may_be_on_a_worker(memory, tmp_path):
    memory.write(pointer := f"For style see {tmp_path}/on-the-worker.md", "one", "one")
    await memory.harness.restart(projects={"blog": {"host": "studio"}})
    await memory.harness.skip(SUNDAY_NIGHT)
    assert memory.entries() == [pointer, "one"]


async def test_with_nobody_to_tell_it_changes_nothing(memory):
    memory.write("one", "one")
    await memory.harness.rows("DELETE FROM bindings")
    await memory.harness.skip(SUNDAY_NIGHT)
    assert memory.entries() == ["one", "one"]


async def test_a_merge_waits_for_approval_and_then_passes_the_gates(memory):
    offer = await proposed(memory, SHORT, "other", LONG)
    await memory.harness.skip(7 * DAY)
    assert len(memory.channel.all(Proposed)) == 1 and memory.entries() == [SHORT, "other", LONG]

    approve, reject = offer.actions
    await memory.channel.press(approve)
    assert memory.channel.unread()[-2:] == ["Gates", "ProposalEnded.applied"]
    assert memory.entries() == ["other", LONG] and not memory.channel.last(Proposed).actions
    assert (await memory.channel.press(reject)).why == "not_open"


async def test_a_moved_entry_leaves_memory_and_is_found_in_its_projects_history(memory):
    offer = await proposed(memory, "shop 的缓存用 Redis", "other")
    assert await memory.found("缓存") == []
    await memory.reply(f"!proposals {offer.proposal.name} approve")
    assert memory.entries() == ["other"] and await memory.found("缓存") == ["shop 的缓存用 Redis"]


async def test_a_rejected_proposal_changes_nothing_and_is_quiet_for_thirty_days(memory):
    await proposed(memory, SHORT, LONG)
    assert await memory.channel.ask("!proposals approve 1 reject") == ["Misused"]
    assert (await memory.reply("!proposals reject 1")).why == "rejected"
    await memory.harness.skip(28 * DAY)
    assert len(memory.channel.all(Proposed)) == 1 and memory.entries() == [SHORT, LONG]
    await memory.harness.skip(7 * DAY)
    assert [p.state for p in (await memory.reply("!proposals")).proposals] == ["open", "rejected"]
    assert (await memory.reply("!proposals 9")).why == "unknown"


async def test_a_proposal_whose_entries_have_changed_fails_its_gate(memory):
    offer = await proposed(memory, SHORT, LONG)
    memory.write(SHORT, "rewritten")
    await memory.channel.press(offer.actions[0])
    ended = memory.channel.last(ProposalEnded)
    assert (ended.why, [finding.why for finding in ended.findings]) == ("failed", ["outdated"])
    assert memory.entries() == [SHORT, "rewritten"]


async def test_a_proposal_whose_entries_are_gone_lapses_at_the_next_look(memory):
    await proposed(memory, SHORT, LONG)
    assert (await proposed(memory, SHORT)).proposal.state == "lapsed"


async def test_a_move_cut_off_after_the_file_was_written_still_reaches_the_history(memory):
    offer = await proposed(memory, "shop uses Redis", "other")
    await memory.harness.rows("INSERT INTO marks VALUES ('gates:paused', 1e12)")
    await memory.channel.press(offer.actions[0])
    memory.write("other")
    await memory.harness.rows("UPDATE changes SET stage = 'applying'")
    await memory.harness.restart(crash=True)
    assert await memory.found("redis") == ["shop uses Redis"]
