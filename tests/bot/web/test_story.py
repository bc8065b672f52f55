"""An iteration's page tells what was asked, what was answered, and why anything waited."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from relay import runs
from router.features.story import reading
from router.model import events
from tests.bot.web.site import SCRIPT, SECRET, link, serving, visible_text
from tests.released.placeholders import STATE
from tests.router.harness import HOUR, MINUTE, QUOTA, add_stored_event, asking

PAGE = "/iterations/2"
PRICES = {"prices": {"claude": {"input": 1, "output": 10}}}
USAGE = runs.Usage(110_000, 0.43, input=100_000, output=10_000)


async def story(site, query=""):
    return visible_text(await site.text(PAGE + query), "story")


async def units(site):
    found = re.findall("<article.*?</article>", await site.text(PAGE), re.S)
    return [visible_text(one) for one in found]


def in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text)


async def test_each_request_is_one_unit_with_its_questions_result_time_and_cost(harness):
    async with serving(harness) as site:
        harness.host.next_run(runs.Ended(asking("Which format?"), runs.Usage(1000, 0.1)))
        await (thread := harness.thread()).say("export orders")
        await thread.say("!send then add a button")
        harness.host.next_run()
        await thread.say("CSV")
        await harness.skip(2 * MINUTE)
        await harness.continue_run(runs.Ended(runs.Answered("Exported"), runs.Usage(500, 0.32)))

        first, second = await units(site)
        assert in_order(first, "worked 2 min $0.42 1,500 tokens", "export orders", "Which format?")
        assert in_order(first, "A's impact", "Your answer", "CSV", "Result", "Exported")
        assert first.count("Which format?") == 1 and "then add a button" in second
        assert not re.search("Run ended|Session", await story(site))


async def test_a_result_is_rendered_and_shows_no_markup_or_secret(harness):
    async with serving(harness) as site:
        harness.host.next_run(runs.Answered(f"# Done\n\n{SCRIPT} `{SECRET}`"))
        await harness.thread().say("go")
        page = await site.text(PAGE)
    assert "<h3>Done</h3>" in page and f"{SCRIPT} [secret]" in visible_text(page)
    assert not re.search("<script|<img|sk-", page)


async def test_configured_prices_apply_even_after_the_runs_are_deleted(harness):
    async with serving(harness, observe=PRICES) as site:
        harness.host.next_run(runs.Ended(runs.Answered("ok"), USAGE))
        await harness.thread().say("go")
        assert "$0.20" in visible_text(await site.text("/"), "cost")
        assert "$0.20" in await story(site)
        async with harness.store.transaction() as tx:
            await tx.marks.advance("observe:rolled", tx.now + 1)
            await tx.execute("DELETE FROM events WHERE kind IN ('run', 'task')")
        assert "$0.20" in await story(site)


async def test_requests_that_have_not_run_are_there_with_why_they_wait(harness):
    async with serving(harness) as site:
        harness.host.next_run(QUOTA)
        await (thread := harness.thread()).say("first")
        await harness.skip(10)
        await thread.amend(await thread.say("secnod"), "second")

        parked, queued = await units(site)
        assert in_order(parked, "waiting", "first", "claude was out of quota", QUOTA.message)
        assert in_order(queued, "queued", "second", "behind an earlier request", "You edited")

        await harness.skip(10)
        await thread.say("stop")
        parked, queued = await units(site)
        assert "out of quota waited 20 s" in parked
        assert in_order(queued, "stopped before it ran", "second", "request waited 10 s")


async def test_attachments_are_named_until_their_message_is_deleted(harness):
    async with serving(harness) as site:
        harness.host.next_run(asking("Which?"))
        thread = harness.thread()
        request = await thread.say("see mombasa", attachments=(harness.attachment("设计 1.png"),))
        answer = await thread.say("see zanzibar", attachments=(harness.attachment("log.txt"),))
        assert in_order(await story(site), "Attached: 设计 1.png", "zanzibar", "Attached: log.txt")
        for message in (request, answer):
            await thread.amend(message, None)
        assert not re.search("mombasa|zanzibar|设计|log.txt", await site.text(PAGE))


async def test_an_approval_shows_its_arguments_and_verdict_and_forgets_a_deleted_request(harness):
    said = 'mail "the 客户" now'
    call = runs.Approval("mcp__mail", json.dumps({"body": said, "to": ["a"]}), "/work")
    async with serving(harness) as site:
        harness.host.next_run(runs.ApprovalWanted("call", call))
        message = await (thread := harness.thread()).say(said)
        await thread.say("not yet")
        text = await story(site)
        assert in_order(text, "asked to use mcp__mail", f"body {said}", "You refused", "not yet")
        assert "{" not in text
        await thread.amend(message, None)
        assert "body [deleted]" in (text := await story(site)) and "客户" not in text


@pytest.mark.parametrize("reply", ["A", "stop"])
async def test_claudes_words_before_a_question_are_shown_once_and_before_it(harness, reply):
    async with serving(harness) as site:
        harness.host.next_run(runs.Asked(asking("Which?").clarifications, "I see two ways."))
        await (thread := harness.thread()).say("go")
        await thread.say(reply)
        text = await story(site)
    assert in_order(text, "I see two ways.", "Which?") and text.count("two ways") == 1


async def test_a_long_result_can_be_read_to_its_end(harness):
    async with serving(harness) as site:
        harness.host.next_run(runs.Answered("word " * 6000 + "**the end**"))
        await harness.thread().say("go")
        page = await site.text(PAGE)
    assert "<strong>the end</strong>" in page and page.count("word ") == 6000


async def test_a_failed_request_shows_its_error(harness):
    async with serving(harness) as site:
        harness.host.next_run(runs.Failed("error", "disk full"))
        await harness.thread().say("go")
        assert in_order(await story(site), "failed", "go", "disk full")


async def test_pages_neither_skip_nor_double_while_work_goes_on(harness, monkeypatch):
    monkeypatch.setattr(reading, "PER_PAGE", 3)
    async with serving(harness) as site:
        thread = harness.thread()
        for n in range(5):
            await thread.say(f"step-{n}")
        seen, path = [], PAGE
        while path:
            page = await site.text(path)
            seen.append(re.findall(r'"text">step-(\d)', page))
            if len(seen) < 3:
                await thread.say(f"step-{4 + len(seen)}")
            path = link(page, "Later")
        assert seen == [["0", "1"], ["2", "3", "4"], ["5", "6"]]
        assert "step-2" in await site.text(link(page, "Earlier"))
        assert "step-6" in await site.text(link(await site.text(PAGE), "latest"))

        [[result]] = await harness.rows("SELECT id FROM events WHERE task = 4 AND kind = 'result'")
        assert re.findall(r"step-\d", await story(site, f"?from={result}"))[0] == "step-3"


async def test_every_kind_of_event_has_words_in_both_languages(harness):
    within = (
        events.RequestDelayed("", "host", "mini"),
        events.RunCrashed("Bash"),
        events.RunStalled(),
        events.ContentLeftOut("media"),
        events.RuleUnmet("tests first", "r1"),
        events.FailureReported("no", "refused"),
    )
    between = (
        events.IterationResumed(),
        events.IterationArchived("abandoned"),
        events.ClosingCheckFailed("commit it"),
        events.BlockerWaived("review:abc"),
        events.FinishedWithoutMerge(),
        events.PushEnded("behind", "main", refusal="moved"),
        events.JobFinished("", 1, "by_user"),
        events.SpecMoved("halted", "plan"),
        events.VerdictGiven("in prose", "reject", "T1", "codex"),
    )
    async with serving(harness) as site:
        await harness.thread().say("go")
        await harness.skip(HOUR)
        async with harness.store.transaction() as tx:
            for event in within:
                await tx.events.add(event, await tx.tasks.get(1))
            for event in between:
                await tx.events.add(event, await tx.lanes.get(2))
            await add_stored_event(tx, "of_a_later_release", "unknown", lane=2)
        assert in_order(await story(site), "mini was not", "abandoned", "newer commits", "in prose")
        latin = set(re.findall("[a-z_]{4,}", await story(site, "?lang=zh")))
    typed = "mini tests first commit main behind prose codex done"
    assert latin <= {*typed.split(), "laude", "spec"}  # of Claude and spec-kit


async def test_iterations_of_the_released_version_read_as_stories(harness):
    await harness.stop()
    harness.database.unlink()
    sql = re.sub("@[A-Z_]+@", "1", (STATE / "router.sql").read_text())
    with closing(sqlite3.connect(harness.database)) as db:
        db.executescript(f"BEGIN; {sql} COMMIT;")
    await harness.start()
    async with serving(harness) as site:
        pages = [visible_text(await site.text(f"/iterations/{n}")) for n in range(1, 9)]
    assert in_order(pages[3], "Add a login", "The login is added.", "Smoke check", "Merged")
    assert in_order(pages[4], "Add a cache", "Claude asked", "Which cache?")
    assert in_order(pages[6], "Write the manual", "claude was out of quota")
