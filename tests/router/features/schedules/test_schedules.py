"""Requests that are sent on a schedule. The clock starts on Friday 28 August 2026, at noon UTC."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from relay import runs
from router.features.schedules import feature as schedules
from router.features.schedules.notices import Scheduled, ScheduleList, SchedulePaused
from router.model.notices import Answer
from router.model.surface import GoneError
from tests.router.harness import DAY, HOUR, MINUTE, USER

HOURLY = '!schedule "0 * * * *" check the logs'
FAILS, WORKS = runs.Failed("error", "no"), runs.Answered("yes")


@pytest.fixture(autouse=True)
async def _with_schedules(harness):
    harness.features = [schedules.feature({})]
    await harness.restart()


async def test_the_text_goes_verbatim_at_the_local_time_as_the_users_own(harness, host, thread):
    await harness.restart(timezone="Asia/Shanghai")
    text = ' 写“周报”，ＡＢＣ  "as is"\n  停止 '
    assert await thread.ask(f'!schedule "0 9 * * 1" {text}') == [
        "BindingReceipt.new",
        "Scheduled.added",
    ]
    monday = datetime(2026, 8, 31, 1, tzinfo=UTC).timestamp()
    assert thread.last(Scheduled).next_at == monday

    await harness.skip(monday - 1 - harness.clock.now())
    assert host.texts == []
    await harness.skip(1)
    assert host.texts == [text]
    assert thread.unread() == ["Scheduled.sent", "Answer"] and thread.posts[-1].pinged == USER
    sql = "SELECT kind, data ->> 'by' FROM events WHERE kind IN ('accepted', 'request') ORDER BY id"
    assert await harness.rows(sql) == [("accepted", "user"), ("request", "user")]


async def test_the_line_may_be_typed_in_any_way(harness):
    for typed in (
        "!schedule “0 9 * * 1” a b",
        "!schedule 0 9 * * 1 a b",
        "!schedule `0 9 \\* \\* 1`\na b",
        "！ＳＣＨＥＤＵＬＥ　＂０　９　＊　＊　１＂　a b",
        "!schedule「0 9 * * 1」a b",
    ):
        assert await harness.channel.ask(typed) == ["Scheduled.added"], typed
    assert {(s.line, s.text) for s in harness.channel.all(Scheduled)} == {("0 9 * * 1", "a b")}


async def test_bad_input_is_explained_and_makes_nothing(harness, host, thread):
    for typed, told in {
        '"0 9 * * 1"': "Misused",
        "remove": "Misused",
        "remove 7": "ScheduleNote.unknown",
        '"0 25 * * *" x': "ScheduleNote.bad_line",
        '"* 0 9 * * 1" x': "ScheduleNote.bad_line",
        '"0 9 * * 1#2/3" x': "ScheduleNote.bad_line",
        "every monday at nine run the tests": "ScheduleNote.bad_line",
        '"0 0 */31 * 1#5" x': "ScheduleNote.never",
        '"* * * * *" x': "ScheduleNote.too_often",
        '"0,55 0,23 * * *" x': "ScheduleNote.too_often",
        '"0 9 * * 1" ' + "x" * 4001: "ScheduleNote.too_long",
        "": "ScheduleNote.none",
    }.items():
        assert await thread.ask(f"!schedule {typed}") == [told], typed
    assert await thread.ask(HOURLY, attachments=(harness.attachment("a"),)) == [
        "ScheduleNote.files"
    ]
    assert host.texts == [] and await harness.rows("SELECT * FROM threads") == []


async def test_a_project_has_twenty_at_most_and_sees_only_its_own(harness, thread):
    await harness.receive(*(harness.channel.message(HOURLY) for _ in range(20)))
    assert await thread.ask(HOURLY) == ["ScheduleNote.too_many"]
    assert await thread.ask("!schedule remove 20") == ["Scheduled.removed"]
    await thread.say(HOURLY)
    await thread.say("!schedules")
    assert [row.number for row in thread.last(ScheduleList).rows] == [*range(1, 20), 21]

    await harness.channel.say("bind project blog")
    assert await harness.channel.ask("!schedule remove 1") == ["ScheduleNote.unknown"]


async def test_it_never_overlaps_itself_and_stops_once_removed(harness, host):
    await harness.channel.say(HOURLY)
    host.next_run(runs.Asked((runs.Clarification("Which?", "", ()),)))
    for _ in range(3):
        await harness.skip(HOUR)
    assert await harness.states() == ["waiting"]

    await harness.channel.say("the first")
    await harness.skip(MINUTE)
    assert await harness.states() == ["done"]
    await harness.skip(HOUR)
    await harness.channel.say("!schedule remove 1")
    await harness.skip(HOUR)
    assert await harness.states() == ["done", "done"]


async def test_runs_missed_while_the_bot_was_down_run_once(harness, host):
    await harness.channel.say(HOURLY)
    await harness.restart(crash=True, down_for=3 * DAY + MINUTE)
    await harness.restart(crash=True, down_for=MINUTE)
    assert host.texts == ["check the logs"]
    await harness.skip(HOUR)
    assert len(host.texts) == 2


async def test_three_failures_in_a_row_pause_it_until_it_is_resumed(harness, host, thread):
    await thread.say(HOURLY)
    for outcome in (FAILS, FAILS, WORKS, FAILS, FAILS, FAILS):
        host.next_run(outcome)
        await harness.skip(HOUR)
    assert "SchedulePaused.failures" not in thread.unread()
    await harness.skip(MINUTE)
    assert thread.unread() == ["SchedulePaused.failures"] and thread.posts[-1].pinged == USER

    await harness.restart(down_for=5 * HOUR)
    await thread.say("!schedule")
    assert thread.last(ScheduleList).rows[0].next_at is None
    assert await thread.ask("!schedule resume 1") == ["Scheduled.resumed"]
    await harness.skip(MINUTE)
    assert len(host.runs) == 6
    await harness.skip(HOUR)
    assert len(host.runs) == 7


async def test_a_paused_schedule_has_buttons_that_work_after_a_restart(harness, host, thread):
    await thread.say(HOURLY)
    for _ in range(3):
        host.next_run(FAILS)
        await harness.skip(HOUR)
    await harness.skip(MINUTE)
    resume, remove = thread.last(SchedulePaused).actions
    await harness.restart()

    await thread.press(resume)
    await harness.skip(HOUR)
    assert thread.all(Scheduled)[-2].why == "resumed" and len(host.runs) == 4

    await thread.press(remove)
    await harness.skip(HOUR)
    assert thread.last(Scheduled).why == "removed" and len(host.runs) == 4
    assert (await thread.press(resume)).why == "unknown"


async def test_it_is_never_sent_to_another_project(harness, host):
    await harness.channel.say(HOURLY)
    await harness.channel.ask("bind project blog")
    await harness.skip(HOUR)
    assert harness.channel.unread() == ["SchedulePaused.rebound"] and host.texts == []

    await harness.channel.say("bind project shop")
    await harness.channel.say("!schedule resume 1")
    await harness.skip(HOUR)
    assert await harness.rows("SELECT lane FROM tasks") == await harness.rows(
        "SELECT chat FROM bindings"
    )


async def test_it_wakes_an_archived_iteration_and_outlives_its_thread(harness, thread):
    await thread.say('!schedule "0 9 * * 4" report')
    await harness.skip(4 * DAY)
    assert thread.id in harness.surface.archived
    await harness.skip(2 * DAY)
    assert len(thread.all(Answer)) == 1 and thread.id not in harness.surface.archived

    harness.surface.faults[thread.id] = GoneError()
    await harness.skip(7 * DAY)
    await harness.skip(7 * DAY)
    assert len(harness.channel.all(Answer)) == 2


async def test_it_does_not_wake_an_abandoned_iteration(harness, host, thread):
    await thread.say(HOURLY)
    await thread.ask("abandon iteration")

    await harness.skip(HOUR)

    assert thread.unread() == ["SchedulePaused.abandoned"] and not host.runs


async def test_editing_the_command_does_not_reword_a_waiting_request(harness, host, thread):
    host.next_run()
    await thread.say("first")
    command = await thread.say(HOURLY)
    await harness.skip(HOUR)
    await thread.amend(command, f"{HOURLY} again")
    await harness.continue_run(WORKS)
    assert host.texts == ["first", "check the logs"]


async def test_in_a_chat_it_has_no_message_to_open_a_thread_on(harness, host):
    await harness.channel.say(HOURLY)
    host.next_run(runs.ToolCalled("1", "start_iteration", '{"title": "logs"}'))
    await harness.skip(HOUR)
    assert "cannot open an iteration" in host.runs[0].replies[0].text
    await harness.continue_run(WORKS)
    assert harness.channel.last(Answer).actions == ()


async def test_one_made_in_the_hour_that_the_clocks_repeat_waits_for_a_later_run(harness, host):
    second_pass = datetime(2026, 11, 1, 6, 10, tzinfo=UTC).timestamp()  # 01:10 in New York
    await harness.restart(down_for=second_pass - harness.clock.now(), timezone="America/New_York")
    await harness.channel.say('!schedule "30 1 * * *" nightly')
    await harness.wait(3 * MINUTE)
    assert host.texts == []
    await harness.skip(DAY + HOUR)
    assert host.texts == ["nightly"]


async def test_it_pauses_when_its_author_is_no_longer_allowed_until_another_resumes_it(
    harness, host
):
    await harness.channel.ask(HOURLY)
    harness.surface.users = {other := USER + 1}
    await harness.skip(HOUR)
    assert harness.channel.unread() == ["SchedulePaused.author"] and host.texts == []
    assert harness.channel.posts[-1].pinged is None

    await harness.receive(replace(harness.channel.message("!schedule resume 1"), user=other))
    await harness.skip(HOUR)
    assert host.texts == ["check the logs"] and harness.channel.posts[-1].pinged == other
