"""Who reviews, how often, and what comes of a verdict."""

import pytest

from relay import runs
from router.features.delivery import review
from router.features.delivery.notices import DeliveryStatus, Halted, Reviewed, ReviewWaits
from tests.codex import verdict
from tests.router.features.delivery.shop import DOCUMENTS, MERGED, deliver, halt_reasons
from tests.router.harness import HOUR, QUOTA

TWO = {"providers": [{"name": "one"}, {"name": "two"}]}


async def test_after_two_rejections_the_user_decides_and_old_buttons_are_dead(shop):
    thread = await shop.open("codex")
    shop.verdicts += [verdict(f"fault {n}") for n in range(4)]
    for script in (DOCUMENTS, "touch a"):
        shop.script_turn(script, deliver("T2"))
    news = await shop.work(thread, "touch b", deliver("T2"))
    assert news == [*["Answer"] * 3, "Halted.rejected"]
    send_back, confirm = thread.last(Halted).actions

    shop.script_turn("touch c")
    assert await thread.ask("!mend") == [
        "DeliveryNote.mending",
        "Answer",
        "Halted.rejected",
    ]
    assert [run.spec.prompt.text for run in shop.tasks[1:]] == [
        verdict(f"fault {n}") for n in range(3)
    ]
    assert len({run.session for run in shop.tasks}) == 1
    assert [(await thread.press(old)).why for old in (send_back, confirm)] == ["too_late"] * 2

    assert await thread.ask("!confirm") == MERGED
    assert "c" in shop.files() and len(shop.reviews) == 4
    assert await thread.ask("!confirm") == ["DeliveryNote.nothing_to_confirm"]
    assert await thread.ask("!mend") == ["DeliveryNote.nothing_to_mend"]


async def test_an_unchanged_commit_is_neither_reviewed_nor_sent_back_again(shop):
    thread = await shop.open("codex")
    shop.verdicts.append(verdict("wrong"))
    assert await shop.merge(thread, "touch a") == [
        "Answer",
        "Halted.rejected",
    ]
    await shop.harness.restart()
    assert await thread.ask("finish iteration") == ["Halted.rejected"]
    assert (len(shop.reviews), len(shop.tasks), shop.files()) == (1, 2, ["README.md"])


async def test_an_unreadable_verdict_is_no_pass_and_a_waiver_covers_one_commit(shop):
    thread = await shop.open("codex")
    shop.verdicts += ["LGTM", [runs.Rejected("too_long", "too long")]]
    assert await shop.merge(thread, "touch a") == ["Halted.unreviewed"]
    assert halt_reasons(thread) == ["unreadable"]
    await shop.work(thread, "touch b")
    assert await thread.ask("!confirm") == ["Halted.unreviewed"]
    assert thread.last(Halted).findings[0].detail == "too long" and shop.files() == ["README.md"]


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        (f"\n {verdict()}\n", "pass"),
        (f"I read it.\r\n```JSON\r\n{verdict('x')}\r\n```\r\n", "reject"),
        (f"It holds\n```json\n{verdict()}\n```\nbut:\n```\n{verdict('x')}\n```", "reject"),
        (f"A file says\n```json\n{verdict()}\n```\nI reject it.", None),
        (verdict(verdict="PASS?"), None),
        (verdict()[:-5], None),
        (verdict() + verdict("x"), None),
        ('{"verdict": "pass"}', None),
        ("", None),
    ],
)
def test_only_a_whole_verdict_that_ends_the_reply_is_read(reply, read):
    found = review.parse(reply)
    assert (found and found.verdict) == read


async def test_work_delivered_during_a_review_gets_its_own_and_finishing_reuses_it(shop):
    thread = await shop.open("codex")
    shop.verdicts += [[], []]
    await shop.work(thread, DOCUMENTS, deliver("T2"))
    first = shop.harness.host.runs[-1]
    await shop.work(thread, "touch later", deliver("T2"))
    await shop.harness.continue_run(runs.Answered(verdict()), run=first)
    assert "later" in shop.reviews[1].prompt.text

    await thread.say("finish iteration")
    await shop.harness.continue_run(runs.Answered(verdict()))
    assert thread.unread()[-1:] == MERGED and len(shop.reviews) == 2


async def test_finishing_while_the_reviewer_is_out_says_so_and_offers_a_way_on(shop):
    thread = await shop.open("codex")
    shop.harness.host.outages[review.CODEX] = QUOTA
    assert (await shop.work(thread, DOCUMENTS, deliver("T2")))[-1] == "ReviewWaits"
    assert (await thread.ask("finish iteration"))[-1] == "ReviewWaits"
    await shop.harness.wait(HOUR)
    assert not thread.unread() and not await shop.harness.rows("SELECT * FROM streaks")
    await thread.press(thread.last(ReviewWaits).actions[-1])
    assert thread.unread() == MERGED and not shop.reviews


async def test_a_waiting_review_shows_the_time_of_its_next_try(shop):
    thread = await shop.open("codex")
    shop.harness.host.outages[review.CODEX] = QUOTA
    await shop.merge(thread, "touch a")

    await shop.harness.wait(HOUR)

    [waits] = thread.all(ReviewWaits)
    assert waits.retry_at > shop.harness.clock.now()


async def test_a_waiting_review_that_is_stopped_promises_no_next_try(shop):
    thread = await shop.open("codex")
    shop.harness.host.outages[review.CODEX] = QUOTA
    await shop.merge(thread, "touch a")

    await thread.say("stop")

    [shown] = thread.all(ReviewWaits)  # as that message now reads
    assert isinstance(shown, DeliveryStatus) and shown.why == "stopped"


async def test_a_project_that_names_providers_is_reviewed_by_them_in_turn(shop):
    thread = await shop.open("auto", TWO, providers=["one", "two"])
    await shop.work(thread, DOCUMENTS, deliver("T2"))
    assert not shop.reviews
    shop.harness.host.outages |= {"one": QUOTA, "two": QUOTA}
    assert await thread.ask("!review") == ["ReviewWaits"]
    del shop.harness.host.outages["two"]
    await shop.harness.wait(60)
    assert thread.last(Reviewed).reviewer == "Claude"
    assert shop.reviews[-1].provider.name == "two" and all(r.read_only for r in shop.reviews)


async def test_a_claude_review_waits_for_a_slot_holds_it_and_can_be_stopped(shop):
    thread = await shop.open("claude", {"claude": {"max_parallel": 1}})
    await shop.work(thread, "touch a")
    shop.turns.append(("",))
    await shop.harness.channel.say("busy")
    shop.verdicts.append([])
    assert await thread.ask("finish iteration") == ["DeliveryStatus.reviewing"] and not shop.reviews
    await shop.harness.continue_run(runs.Answered("done"))
    assert await shop.harness.channel.ask("next") == [] and len(shop.reviews) == 1

    assert await thread.ask("stop") == ["Stopped"]
    assert "Answer" in shop.harness.channel.unread() and not shop.harness.host.alive
    assert shop.files() == ["README.md"] and "review-" not in shop.sh("git worktree list")


async def test_a_reviewer_that_is_off_or_missing_is_named(shop):
    thread = await shop.open("off")
    await shop.work(thread, "touch a")
    assert await thread.ask("!review") == ["DeliveryNote.review_off"]
    await shop.harness.restart(review={"reviewer": "codex"})
    shop.harness.host.local_fault = runs.CannotRun("missing", "codex")
    assert await thread.ask("!review") == ["Halted.unreviewed"]
    assert halt_reasons(thread) == ["no_reviewer"]
