"""The weekly look at memory, and the proposals that come of it."""

from router.features.memory.notices import Governed
from router.features.proposals.store import ProposalEnded, Proposed
from tests.router.features.memory.mind import SUNDAY_NIGHT
from tests.router.harness import DAY

SHORT, LONG = "Run the tests before a commit", "Always run the tests before a commit"


async def proposed(mind, *entries):
    mind.write(*entries)
    await mind.harness.skip(7 * DAY)
    return mind.channel.last(Proposed)


async def test_it_runs_on_sunday_at_nine_in_the_evening_local_time_and_catches_up_once(mind):
    mind.write("one", "one")
    await mind.harness.skip(SUNDAY_NIGHT - 1)
    assert mind.held() == ["one", "one"]
    await mind.harness.skip(1)
    assert mind.held() == ["one"] and mind.channel.last(Governed).removed == ("one",)

    mind.write("x" * 1760, "two", "two")
    await mind.harness.restart(down_for=6 * DAY)
    assert mind.channel.unread() == ["Governed"] and len(mind.held()) == 3
    await mind.harness.restart(down_for=15 * DAY)
    await mind.harness.restart()
    assert mind.channel.unread() == ["Governed"] and mind.held() == ["x" * 1760, "two"]
    assert [page.book for page in mind.channel.last(Governed).nearly_full] == ["MEMORY.md"]


async def test_it_removes_only_exact_duplicates_and_dead_pointers(mind, tmp_path):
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
    mind.write(*dead, *kept, "Prefer uv")
    await mind.harness.skip(SUNDAY_NIGHT)
    assert mind.held() == kept
    assert mind.channel.last(Governed).removed == (*dead, "Prefer uv")
    assert mind.host.runs == []


async def test_a_pointer_stays_where_its_file_may_be_on_a_worker(mind, tmp_path):
    mind.write(pointer := f"For style see {tmp_path}/on-the-worker.md", "one", "one")
    await mind.harness.restart(projects={"blog": {"host": "studio"}})
    await mind.harness.skip(SUNDAY_NIGHT)
    assert mind.held() == [pointer, "one"]


async def test_with_nobody_to_tell_it_changes_nothing(mind):
    mind.write("one", "one")
    await mind.harness.rows("DELETE FROM bindings")
    await mind.harness.skip(SUNDAY_NIGHT)
    assert mind.held() == ["one", "one"]


async def test_a_merge_waits_for_approval_and_then_passes_the_gates(mind):
    card = await proposed(mind, SHORT, "other", LONG)
    await mind.harness.skip(7 * DAY)
    assert len(mind.channel.all(Proposed)) == 1 and mind.held() == [SHORT, "other", LONG]

    approve, reject = card.actions
    await mind.channel.press(approve)
    assert mind.channel.unread()[-2:] == ["Gates", "ProposalEnded.applied"]
    assert mind.held() == ["other", LONG] and not mind.channel.last(Proposed).actions
    assert (await mind.channel.press(reject)).why == "not_open"


async def test_a_sunk_entry_leaves_memory_and_is_found_in_its_projects_history(mind):
    card = await proposed(mind, "shop 的缓存用 Redis", "other")
    assert await mind.found("缓存") == []
    await mind.reply(f"!proposals {card.proposal.name} approve")
    assert mind.held() == ["other"] and await mind.found("缓存") == ["shop 的缓存用 Redis"]


async def test_a_rejected_proposal_changes_nothing_and_is_quiet_for_thirty_days(mind):
    await proposed(mind, SHORT, LONG)
    assert await mind.channel.ask("!proposals approve 1 reject") == ["Misused"]
    assert (await mind.reply("!proposals reject 1")).why == "rejected"
    await mind.harness.skip(28 * DAY)
    assert len(mind.channel.all(Proposed)) == 1 and mind.held() == [SHORT, LONG]
    await mind.harness.skip(7 * DAY)
    assert [p.state for p in (await mind.reply("!proposals")).proposals] == ["open", "rejected"]
    assert (await mind.reply("!proposals 9")).why == "unknown"


async def test_a_proposal_whose_entries_have_changed_fails_its_gate(mind):
    card = await proposed(mind, SHORT, LONG)
    mind.write(SHORT, "rewritten")
    await mind.channel.press(card.actions[0])
    ended = mind.channel.last(ProposalEnded)
    assert (ended.why, [finding.why for finding in ended.findings]) == ("failed", ["outdated"])
    assert mind.held() == [SHORT, "rewritten"]


async def test_a_proposal_whose_entries_are_gone_lapses_at_the_next_look(mind):
    await proposed(mind, SHORT, LONG)
    assert (await proposed(mind, SHORT)).proposal.state == "lapsed"


async def test_a_sinking_cut_off_after_the_file_was_written_still_reaches_the_history(mind):
    card = await proposed(mind, "shop uses Redis", "other")
    await mind.harness.rows("INSERT INTO marks VALUES ('gates:paused', 1e12)")
    await mind.channel.press(card.actions[0])
    mind.write("other")
    await mind.harness.rows("UPDATE changes SET stage = 'applying'")
    await mind.harness.restart(crash=True)
    assert await mind.found("redis") == ["shop uses Redis"]
