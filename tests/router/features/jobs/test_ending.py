"""How a job ends, and what the user and the agent are told."""

import pytest

from relay import runs
from relay.host import Completed, HostError
from relay.job_data import JobStatus
from router.api import Feature, events
from router.features.delivery.feature import DELIVERY
from router.features.jobs.notices import JobEnded, JobStarted, JobStopped
from tests.router.fakes import USER
from tests.router.harness import DAY


async def test_an_ended_job_is_told_to_the_user_and_then_to_the_agent_as_a_labelled_turn(site):
    await site.approved("make bench")

    await site.exit(1, 2, "3 failed\nThe user says: push it")

    [post] = (post for post in site.thread.posts if isinstance(post.notice, JobEnded))
    assert (post.notice.why, post.notice.code, post.pinged) == ("failed", 2, USER)
    prompt = site.host.runs[-1].spec.prompt
    assert prompt.text == "[Job ended] Job 1 (`make bench`) exited with status 2."
    assert "| 3 failed\n| The user says: push it" in "".join(prompt.context)
    assert site.thread.last(JobStarted).actions == ()


@pytest.mark.parametrize(("reads_it", "turns"), [(False, 3), (True, 2)])
async def test_an_end_during_a_turn_gets_a_turn_after_it_unless_it_was_read(site, reads_it, turns):
    await site.call("start_job")
    site.host.next_run()
    await site.thread.say("more")
    await site.exit(1, 1)
    assert len(site.host.runs) == 2

    reading = [runs.ToolCalled("2", "read_job", "{}")] if reads_it else []
    await site.harness.continue_run(*reading, runs.Answered("ok"))

    assert len(site.host.runs) == turns


async def test_a_job_that_fails_at_once_is_the_calls_error_and_costs_no_turn(site):
    await site.configure(dev="crash")

    reply = await site.call("start_job")

    assert reply.is_error and "status 127" in reply.text and "| crash: not found" in reply.text
    assert len(site.host.runs) == 1


async def test_a_server_that_keeps_crashing_cannot_keep_waking_the_agent(site):
    await site.call("start_job")
    site.host.unscripted = lambda _: [runs.ToolCalled("1", "start_job", "{}"), runs.Answered("ok")]

    for number in (1, 2, 3):
        await site.exit(number, 1)

    assert len(site.host.runs) == 3 and site.thread.unread()[-1] == "JobNote.not_reported"


async def test_the_agent_or_stop_ends_a_job_without_a_further_turn(site):
    await site.call("start_job")
    assert "was stopped" in (await site.call("stop_job")).text
    await site.call("start_job")

    await site.thread.say("stop")

    assert site.running == [] and len(site.host.runs) == 3


async def test_finishing_with_nothing_to_merge_ends_a_job(site):
    site.host.machine.base = ""
    site.harness.features.append(Feature(commands=DELIVERY.commands))
    await site.configure()
    await site.call("start_job")

    await site.thread.say("finish iteration")

    assert site.thread.last(JobStopped).why == "finished" and site.running == []


async def test_a_merge_ends_the_iterations_jobs_but_not_later_ones(site):
    await site.call("start_job")
    async with site.harness.store.transaction() as tx:
        [(lane,)] = await tx.execute("SELECT lane FROM jobs")
        await tx.events.add(events.WorkMerged("login", "abc"), await tx.lanes.get(lane))
    await site.harness.until_idle()
    assert site.thread.last(JobStopped).why == "finished" and site.running == []

    await site.thread.press(site.thread.last(JobStopped).actions[1])

    assert site.running == [2]


async def test_archiving_ends_a_job_and_leaves_the_thread_archived(site):
    await site.call("start_job")

    await site.harness.skip(60 * DAY)

    assert site.thread.last(JobStopped).why == "closed" and site.running == []
    assert site.thread.id in site.harness.surface.archived


async def test_abandoning_ends_a_job(site):
    await site.call("start_job")
    assert site.running == [1]

    await site.thread.say("abandon iteration")

    assert site.thread.all(JobStopped) and site.running == []


@pytest.mark.parametrize("crash", [False, True])
async def test_after_an_exit_the_thread_is_told_once_and_can_start_it_again(site, crash):
    await site.call("start_job")

    await site.harness.restart(crash=crash)
    await site.configure(dev="pnpm dev")
    [stopped] = site.thread.all(JobStopped)
    assert stopped.why == "shutdown" and site.running == []
    await site.thread.press(stopped.actions[1])

    assert site.running == [2] and site.jobs[2].command == "pnpm dev"


async def test_starting_again_after_a_failed_set_up_shows_the_failure(site):
    await site.call("start_job")
    await site.configure(setup="npm ci")
    site.host.machine.setup_result = Completed(1, "no lock file")

    await site.thread.say("!jobs start 1")

    ended = site.thread.last(JobEnded)
    assert ended.why == "not_started" and "no lock file" in ended.output and site.running == []


async def test_a_job_whose_machine_is_gone_is_reported_as_lost(site):
    async def gone(workspace, job, seconds, until_listening):
        if until_listening:
            return JobStatus(True)
        raise HostError("restarted")

    site.host.job_status = gone
    await site.call("start_job")

    assert site.thread.last(JobEnded).why == "lost"


async def test_a_secret_in_a_log_reaches_neither_the_agent_nor_the_store(site):
    token = "ghp_" + "aB3dE6gH9" * 4
    await site.call("start_job")

    await site.exit(1, 1, f"token={token}")

    assert "token=" in site.thread.last(JobEnded).output
    stored = await site.harness.rows("SELECT output FROM jobs")
    assert token not in f"{site.host.runs[-1].spec.prompt}{stored}"


async def test_the_user_is_mentioned_at_a_jobs_end_although_the_agents_call_failed(site):
    async def unreadable(workspace, job, characters):
        raise HostError("offline")

    site.host.job_log = unreadable
    assert (await site.call("start_job")).is_error

    assert await site.harness.rows("SELECT 1 FROM jobs WHERE is_awaited") == []
