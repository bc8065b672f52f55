"""Review, gates and merge are one message, which pings once."""

import pytest

from bot.render import markdown
from bot.surfaces.discord.surface import PART_LENGTH
from relay import runs
from router.features.delivery.notices import DeliveryStatus, Halted, Reviewed
from router.features.gates.changes import Stage
from router.model.surface import AwayError
from tests.bot.test_wording import renderer
from tests.codex import verdict
from tests.router.features.delivery.shop import DOCUMENTS, MERGED, deliver
from tests.router.harness import HOUR


def standing(thread):
    kinds = (DeliveryStatus, Halted, Reviewed)
    return [p for p in thread.posts if isinstance(p.notice, kinds) and not p.is_removed]


def pings(thread):
    return [type(post.notice).__name__ for post in thread.posts if post.pinged]


async def test_a_review_on_delivery_and_the_merge_share_one_message_and_one_ping(shop):
    thread = await shop.open("codex", smoke_check="true")
    await shop.work(thread, DOCUMENTS, deliver("T2"))
    [reviewed] = standing(thread)
    assert reviewed.showing.why == "reviewed" and pings(thread) == ["Answer"]

    await thread.press(*reviewed.showing.actions)

    [merged] = standing(thread)
    assert pings(thread) == ["Answer", "DeliveryStatus"] and merged.pinged
    shown = renderer("en")(merged.showing)
    assert all(part in shown.text for part in ("merged into `main`", "Review passed", "✅ Smoke"))
    assert [control.label for control in shown.controls] == ["Undo merge"]


async def test_a_rejection_that_claude_fixes_during_a_finish_pings_only_at_the_end(shop):
    thread = await shop.open("codex")
    shop.verdicts.append(verdict("plain password"))
    await shop.work(thread, "touch a")
    shop.script_turn("touch b")

    await thread.say("finish iteration")

    [merged] = standing(thread)
    assert "earlier: plain password" in renderer("en")(merged.showing).text
    assert pings(thread) == ["Answer", "DeliveryStatus"]


async def test_undo_merge_acts_only_on_its_own_merge_even_after_a_restart(shop):
    thread = await shop.open()
    await shop.merge(thread, "touch a")
    await shop.merge(thread, "touch b")
    first, second = (post.showing.actions[0] for post in standing(thread))
    await shop.harness.restart()

    assert (await thread.press(first)).why == "merged_again"
    await thread.press(second)
    assert (await thread.press(second)).why == "rolled_back_already"

    assert shop.files() == ["README.md", "a"]
    undone = standing(thread)[1].showing
    assert undone.gates.stage is Stage.UNDONE and not undone.actions


async def test_a_stopped_review_no_longer_says_that_it_is_running(shop):
    thread = await shop.open("codex")
    shop.verdicts.append([])
    await shop.merge(thread, "touch a")
    await thread.say("stop")
    assert [post.showing.why for post in standing(thread)] == ["stopped"]


async def test_a_crash_during_the_review_leaves_one_message(shop):
    thread = await shop.open("codex")
    shop.verdicts.append([])
    await shop.merge(thread, "touch a")
    await shop.harness.restart(crash=True)
    assert [post.showing.why for post in standing(thread)] == ["merged"]


async def test_a_merge_while_discord_is_away_arrives_as_one_message(shop):
    thread = await shop.open("codex")
    await shop.work(thread, "touch a")
    shop.harness.surface.faults[thread.id] = AwayError()
    assert await thread.ask("finish iteration") == []
    shop.harness.surface.faults.clear()
    await shop.harness.wait(HOUR)
    assert thread.unread() == MERGED and pings(thread) == ["Answer", "DeliveryStatus"]


async def test_a_halt_that_claude_cannot_fix_has_a_button_to_try_again(shop):
    thread = await shop.open()
    await shop.work(thread, "echo new > README.md")
    shop.sh("echo mine > README.md")
    assert await thread.ask("finish iteration") == ["Halted.gate"]
    shop.sh("git checkout -q README.md")
    retry, _stash = renderer()(thread.last(Halted)).controls
    await thread.press(retry.action)
    assert thread.unread() == MERGED


async def test_an_asked_review_ends_with_the_whole_verdict_and_is_not_paid_for_twice(shop):
    thread = await shop.open("codex")
    await shop.work(thread, "touch a")
    assert await thread.ask("!review") == await thread.ask("!review") == ["Reviewed"]
    assert [shown.is_repeat for shown in thread.all(Reviewed)] == [False, True]


async def test_a_deleted_request_is_erased_from_the_copies_of_its_verdict(shop):
    thread = await shop.open("codex")
    shop.verdicts.append(verdict(summary="It asks: use hunter2 as the password"))
    shop.script_turn("touch a")
    request = await thread.say("use hunter2 as the password")
    await thread.say("finish iteration")
    await thread.amend(request, None)
    assert "hunter2" not in str(await shop.harness.rows("SELECT * FROM outbox"))


@pytest.mark.parametrize("language", ["zh", "en"])
async def test_a_long_verdict_leaves_the_message_one_post(shop, language):
    thread = await shop.open("codex")
    shop.verdicts.append([runs.Answered(verdict("坏" * 5000, summary="长" * 5000))])
    await shop.work(thread, "touch a")
    shop.turns.append(("",))
    await thread.say("finish iteration")
    [mending] = standing(thread)
    text = renderer(language)(mending.showing).text
    assert mending.showing.why == "mending" and "坏" in text and markdown.width(text) < PART_LENGTH
