"""`inbox` lists what waits, an outage pings once, and a parked task can be put first."""

from dataclasses import replace

import pytest

from relay import runs
from router.commands.agenda.notices import AgendaShown
from router.model.notices import Overview, Parked
from tests.bot.test_wording import renderer
from tests.router.harness import COMMAND, DAY, HOUR, MINUTE, QUOTA, ChatPlace, asking

REFUSED = runs.ProviderDown(runs.OutageKind.ACCOUNT, "invalid key", "probe")


async def shown(place):
    assert await place.ask("待办") == ["AgendaShown"]
    return place.last(AgendaShown)


async def waiting(harness):
    """The kinds of what waits for the user, oldest first."""
    return [row.kind for row in (await shown(harness.channel)).waiting]


async def park(harness, count, fault=QUOTA):
    harness.host.outages["claude"] = replace(fault, found_by="probe")
    threads = [harness.thread(f"job {n}") for n in range(count)]
    for n, thread in enumerate(threads):
        await thread.say(f"request {n}")
    return threads


def pings(threads):
    return sum(post.pinged is not None for thread in threads for post in thread.posts)


async def test_a_question_is_listed_without_its_options(harness, host, thread):
    host.next_run(asking("Which?"))
    await thread.say("go")
    assert [row.text for row in (await shown(harness.channel)).waiting] == ["Which?"]


async def test_what_waits_is_listed_oldest_first_with_its_place_and_then_what_runs(harness, host):
    threads = []
    for step in (
        runs.Failed("error", "no"),
        runs.CannotRun("missing", "claude"),
        asking("Which?"),
        runs.ApprovalWanted("1", COMMAND),
        runs.ToolStarted("Bash"),
    ):
        host.next_run(step)
        threads.append(harness.thread(f"job {len(threads)}"))
        await threads[-1].say("go")
        await harness.skip(1)

    agenda = await shown(ChatPlace(harness, 77, channel=77))  # a channel with no project

    kinds = ["request_failed", "held", "waiting", "approval", "running"]
    rows = [(row.kind, row.place) for row in (*agenda.waiting, *agenda.working)]
    assert rows == [(kind, thread.id) for kind, thread in zip(kinds, threads, strict=True)]
    assert len(agenda.working) == 1 and len(host.runs) == 5


async def test_a_failed_request_waits_until_the_next_and_status_says_so(harness, host, thread):
    host.next_run(runs.Failed("error", "no"))
    await thread.say("go")
    await harness.skip(90 * DAY)  # it is long archived by now
    assert await waiting(harness) == ["request_failed"]
    await harness.channel.say("status")
    await thread.say("status")
    assert thread.last(Overview).state == "request_failed"
    assert harness.channel.last(Overview).state == "has_waiting"
    assert [row.state for row in harness.channel.last(Overview).elsewhere] == ["request_failed"]

    await thread.say("try again")
    assert await waiting(harness) == []


async def test_status_shows_messages_that_are_set_aside_beside_a_running_task(host, thread):
    host.next_run(runs.ToolStarted("Bash"))
    await thread.say("go")
    await thread.say("an old one", age=2 * DAY)
    await thread.say("status")
    assert (thread.last(Overview).state, thread.last(Overview).waits) == ("running", ("backlog",))


async def test_a_channel_that_not_everyone_here_can_read_is_only_counted(harness, host, thread):
    host.next_run(asking("Which acquisition?"))
    await thread.say("go")
    harness.surface.private.add(thread.channel)

    assert await shown(ChatPlace(harness, 77, channel=77)) == AgendaShown((), (), hidden_waiting=1)
    assert await waiting(harness) == ["waiting"]


@pytest.mark.parametrize("text", ["待办列表加个筛选", "inbox is slow", "inbox first"])
async def test_a_request_that_begins_with_the_word_is_a_request(host, thread, text):
    await thread.say(text)
    assert host.runs[0].spec.prompt.text == text


@pytest.mark.parametrize("fault", [QUOTA, REFUSED], ids=["quota", "key"])
async def test_five_requests_through_one_outage_ping_once(harness, fault):
    threads = await park(harness, 4, fault)
    await harness.restart(crash=True)
    threads.append(harness.thread("late"))
    await threads[-1].say("one more")
    await harness.wait(5 * MINUTE)

    assert pings(threads) == 1
    assert all(len(thread.unread()) == 2 for thread in threads)  # its receipt, and why it waits


async def test_the_next_outage_pings_again(harness, host):
    first = await park(harness, 2)
    host.outages.clear()
    await harness.wait(MINUTE)
    host.next_run(QUOTA)
    await (later := harness.thread("later")).say("go")

    assert await harness.states() == ["done", "done", "parked"]
    assert first[1].last(Parked).is_brief and pings([later]) == 1


async def test_every_thread_shows_the_true_next_try_until_it_no_longer_waits(harness, host):
    threads = await park(harness, 3)
    await harness.skip(HOUR)
    await threads[0].say("!retry")

    [(retry_at,)] = await harness.rows("SELECT retry_at FROM breakers")
    assert {card.retry_at for thread in threads for card in thread.all(Parked)} == {retry_at}
    assert {row.retry_at for row in (await shown(harness.channel)).working} == {retry_at}

    await threads[2].say("stop")
    host.outages.clear()
    await harness.skip(HOUR)
    assert not any(card.retry_at or card.actions for t in threads for card in t.all(Parked))


async def test_the_task_put_first_gets_the_next_quota_window_after_a_restart(harness, host):
    await park(harness, 4)
    await harness.channel.press((await shown(harness.channel)).actions[-1])
    assert await harness.channel.ask("待办 优先 ＃３") == ["PutFirst.done"]
    await harness.restart(crash=True)
    agenda = await shown(harness.channel)
    assert [row.task for row in agenda.working] == [3, 4, 1, 2]
    assert "⏫" in renderer()(agenda).text.splitlines()[2]

    host.outages.clear()
    await harness.wait(MINUTE)
    assert [run.spec.prompt.text[-1] for run in host.runs] == ["2", "3", "0", "1"]
    assert await harness.channel.ask("inbox first 3") == ["PutFirst.not_waiting"]


async def test_a_failure_is_not_cleared_by_a_request_sent_before_it_nor_by_a_week(
    harness, host, thread
):
    host.next_run(runs.ToolStarted("Bash"))
    await thread.say("first")
    await thread.say("second")
    await harness.continue_run(runs.Failed("error", "no"))
    assert await harness.states() == ["failed", "done"]

    await harness.skip(10 * DAY)
    assert [row.text for row in (await shown(harness.channel)).waiting] == ["first"]
