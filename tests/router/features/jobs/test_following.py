"""Listing, reading and photographing a running job."""

import pytest

from router.api import FileSent
from router.features.jobs.notices import JobList, JobLog, JobStopped


async def test_status_and_the_list_show_a_job_whose_buttons_read_stop_and_restart_it(site):
    thread = site.thread
    await site.call("start_job")
    assert await thread.ask("status") == ["Overview", "JobList"]
    log, stop = thread.last(JobList).actions

    await thread.press(log)
    await thread.press(stop)
    assert thread.last(JobLog).text == "ready" and site.running == []
    await thread.press(thread.last(JobStopped).actions[1])

    assert site.running == [2] and len(site.host.runs) == 1
    assert (await thread.press(stop)).why == "not_running"


async def test_every_button_has_a_typed_form(site):
    await site.thread.say("hello")
    assert await site.thread.ask("!jobs") == ["JobNote.none"]
    await site.call("start_job")

    for text, said in [
        ("!jobs", "JobList"),
        ("！ＪＯＢＳ 日志 １", "JobLog"),
        ("!jobs start 1", "JobNote.running"),
        ("!jobs stop 9", "JobNote.unknown"),
        ("!jobs what", "Misused"),
        ("!jobs stop", "JobStopped.by_user"),
        ("!jobs 启动 1", "JobStarted"),
    ]:
        assert await site.thread.ask(text) == [said], text


async def test_a_channel_lists_and_stops_the_jobs_of_all_its_iterations(site):
    channel = site.harness.channel
    await site.call("start_job")
    await site.call("start_job", site.harness.thread("cart"))

    assert await channel.ask("status") == ["Overview", "JobList"]
    assert [row.iteration[11:] for row in channel.last(JobList).rows] == ["cart", "login"]
    assert await channel.ask("!jobs stop") == ["Misused"]
    assert await channel.ask("!jobs stop 1") == ["JobNote.stopping"]
    assert site.running == [2] and site.thread.last(JobStopped).number == 1


async def test_an_iteration_cannot_touch_the_jobs_of_another(site):
    await site.call("start_job")
    other = site.harness.thread("other")

    for tool in ("read_job", "stop_job", "screenshot"):
        assert "no such job" in (await site.call(tool, other, job=1)).text
    assert (await site.call("screenshot", other, port=4001)).is_error
    assert site.running == [1] and site.views == []


async def test_a_screenshot_goes_to_the_agent_with_the_errors_and_to_the_user(site):
    assert "start_job" in (await site.call("screenshot")).text
    await site.call("start_job")
    assert "not a URL" in (await site.call("screenshot", path="file:///notes.txt")).text

    reply = await site.call("screenshot", path="/login", width="desktop")

    assert [(view.path, view.screen, view.port) for view in site.views] == [
        ("/login", "desktop", 4001)
    ]
    assert "| x is not defined" in reply.text
    assert reply.image == site.thread.last(FileSent).base64 == "iVBORw=="
    assert site.thread.last(FileSent).name == "login-desktop.png"
    assert site.thread.last(FileSent).page == "/login"


@pytest.mark.parametrize("browser", [True, False])
async def test_screenshots_are_offered_and_asked_for_only_with_a_browser(site, browser):
    site.browser = browser
    await site.thread.say("hello")
    await site.harness.channel.say("hello")

    iteration, chat = (run.spec for run in site.host.runs)
    assert ("screenshot" in [tool.name for tool in iteration.tools]) == browser
    assert ("`screenshot`" in iteration.system) == browser
    assert not {"screenshot", "start_job"} & {tool.name for tool in chat.tools}
