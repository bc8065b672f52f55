"""The weekly clean-up of memory, and the proposals that come of it."""

import json

import pytest

from router.features.memory.notices import Governed
from router.features.proposals.notices import Proposed
from tests.router.features.memory.memory_harness import SUNDAY_NIGHT
from tests.router.features.observe.harness import rendered
from tests.router.harness import DAY, HOUR

SHORT, LONG = "Run the tests before a commit", "Always run the tests before a commit"
PRODUCTION = "重启生产环境的服务之前必须先通知用户"
STAGING = "重启测试环境的服务之前不必先通知用户了"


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
    assert memory.channel.unread() == ["Proposed", "Governed"]
    assert memory.entries() == ["x" * 1760, "two"]
    assert [page.file for page in memory.channel.last(Governed).nearly_full] == ["MEMORY.md"]


async def test_it_removes_only_exact_duplicates_and_dead_pointers(memory, tmp_path):
    (tmp_path / "there.md").touch()
    dead = [f"See {tmp_path}/gone.md.", f"详见 `{tmp_path}/没了.md`。"]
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


async def test_an_entry_that_says_more_than_its_dead_pointer_is_the_users_to_remove(
    memory, tmp_path
):
    entries = [f"禁止动生产库 详见 {tmp_path}/prod.md", f"Port 8443 see {tmp_path}/ports.md"]
    card = await proposed(memory, *entries)
    assert memory.entries() == entries
    assert memory.channel.unread().count("Proposed") == 1 and "Port 8443" in str(card)


async def test_a_pointer_stays_where_its_file_may_be_on_a_worker(memory, tmp_path):
    memory.write(pointer := f"See {tmp_path}/on-the-worker.md", "one", "one")
    await memory.harness.restart(projects={"blog": {"host": "studio"}})
    await memory.harness.skip(SUNDAY_NIGHT)
    assert memory.entries() == [pointer, "one"]


async def test_with_nobody_to_tell_it_changes_nothing(memory):
    memory.write("one", "one")
    await memory.harness.rows("DELETE FROM bindings")
    await memory.harness.skip(SUNDAY_NIGHT)
    assert memory.entries() == ["one", "one"]


async def test_a_removal_waits_for_the_users_pick_and_then_passes_the_gates(memory):
    offer = await proposed(memory, SHORT, "other", LONG)
    await memory.harness.skip(7 * DAY)
    assert len(memory.channel.all(Proposed)) == 1 and memory.entries() == [SHORT, "other", LONG]

    first, _second, reject = offer.actions
    await memory.channel.press(first)
    assert memory.channel.unread()[-2:] == ["Gates", "ProposalEnded.applied"]
    assert memory.entries() == ["other", LONG] and not memory.channel.last(Proposed).actions
    assert (await memory.channel.press(reject)).why == "not_open"


async def test_a_moved_entry_leaves_memory_and_is_found_in_its_projects_history(memory):
    offer = await proposed(memory, "shop 的缓存用 Redis", "other")
    assert await memory.found("缓存") == []
    await memory.reply(f"!proposals {offer.proposal.name} ｐｉｃｋ １")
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


async def test_three_proposals_whose_entries_were_removed_by_hand_lapse_and_pause_nothing(memory):
    await proposed(memory, "shop uses Redis", "shop has a cart", "shop sells tea")
    memory.write("rewritten")
    for offer in memory.channel.all(Proposed):
        assert (await memory.channel.press(offer.actions[0])).why == "lapsed"
    assert await memory.harness.rows("SELECT state FROM proposals") == [("lapsed",)] * 3
    assert await memory.harness.rows("SELECT * FROM streaks") == []
    assert memory.entries() == ["rewritten"]


async def test_a_pick_lapses_if_the_other_entry_goes_while_it_waits_for_the_gates(memory):
    offer = await proposed(memory, SHORT, LONG)
    await pause_gates(memory)
    await memory.channel.press(offer.actions[0])
    memory.write(SHORT)
    await memory.harness.skip(2 * HOUR)
    assert memory.channel.unread()[-1] == "ProposalNote.lapsed" and memory.entries() == [SHORT]
    assert await memory.harness.rows("SELECT * FROM streaks") == []


async def pause_gates(memory):
    async with memory.harness.store.transaction() as tx:
        await tx.marks.advance("gates:paused", tx.now + HOUR)


@pytest.mark.parametrize(
    "pair",
    [
        (PRODUCTION, STAGING),
        ("Use tabs for indentation in Go files", "Use spaces for indentation in Python files"),
        ("Delete branches with git branch -d", "Delete branches with git branch -D"),
        ("Force-push to main", "Never force-push to main"),
    ],
)
async def test_entries_that_are_merely_alike_both_stay_on_approval(memory, pair):
    memory.write(*pair)
    await memory.harness.skip(7 * DAY)
    for typed in ("approve", "pick 0", "pick 3"):
        assert (await memory.reply(f"!proposals 1 {typed}")).why in ("pick", "unknown")
    assert memory.entries() == list(pair)


async def test_a_repetition_needs_only_approval(memory):
    offer = await proposed(memory, "Never push to main", "Never  push to main.")
    assert (await memory.reply("!proposals 1 pick 1")).why == "no_options"
    await memory.channel.press(offer.actions[0])
    assert memory.entries() == ["Never push to main"]


async def test_the_user_picks_from_a_full_file_and_a_prohibition_is_not_offered(memory):
    ban = "Never touch production. " + "x" * 1120
    memory.write(ban, "likes tea", "reads on a phone", file="USER.md")
    offer = await proposed(memory)
    assert offer.proposal.options == ("reads on a phone", "likes tea")
    assert all("**2.** likes tea" in rendered(offer, language) for language in ("en", "zh"))
    await memory.harness.restart()
    await memory.channel.press(offer.actions[1])
    assert memory.entries("USER.md") == [ban, "reads on a phone"]


async def test_a_prohibition_that_names_a_project_is_not_offered_for_its_history(memory):
    memory.write("shop 的生产库只读", "Don’t deploy shop on Fridays", "Hands off shop's data")
    await memory.harness.skip(7 * DAY)
    assert memory.channel.all(Proposed) == []


async def store_as_released(memory, old, new, project):
    """Turn an open proposal into one that an earlier release would have stored."""
    await proposed(memory, SHORT, LONG)
    memory.write(PRODUCTION, STAGING)
    change = {"book": "MEMORY.md", "old": old, "new": new, "project": project}
    async with memory.harness.store.transaction() as tx:
        await tx.execute("UPDATE proposals SET options = '[]', change = ?", json.dumps(change))


UNSAFE = [(f"{PRODUCTION}\n§\n{STAGING}", STAGING, ""), (PRODUCTION, "", "shop"), (STAGING, "", "")]


@pytest.mark.parametrize("change", UNSAFE)
async def test_an_unsafe_proposal_of_an_earlier_release_lapses_on_approval(memory, change):
    await store_as_released(memory, *change)
    assert (await memory.reply("!proposals 1 approve")).why == "lapsed"
    assert memory.entries() == [PRODUCTION, STAGING]


async def test_an_unsafe_proposal_of_an_earlier_release_lapses_by_itself(memory):
    await store_as_released(memory, *UNSAFE[0])
    await memory.harness.skip(HOUR)
    assert memory.channel.last(Proposed).actions == ()


@pytest.mark.parametrize("stage", ["waiting", "applying"])
async def test_an_unsafe_proposal_that_was_approved_before_the_upgrade_lapses(memory, stage):
    offer = await proposed(memory, SHORT, LONG)
    await pause_gates(memory)
    await memory.channel.press(offer.actions[0])
    async with memory.harness.store.transaction() as tx:
        data = "json_remove(data, '$.options', '$.picked')"
        await tx.execute(f"UPDATE changes SET stage = ?, data = {data}", stage)
    await memory.harness.restart(crash=True, down_for=2 * HOUR)
    assert await memory.harness.rows("SELECT state FROM proposals") == [("lapsed",)]
    assert memory.entries() == [SHORT, LONG]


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
