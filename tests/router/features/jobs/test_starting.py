"""Which jobs start, and what the user is asked first."""

import pytest

from relay import runs
from router.api import Feature, GuardResult
from router.execution.confinement.notices import UnconfinedAsked
from router.features.jobs.notices import JobStarted
from router.model.notices import ApprovalAsked
from tests.router.fakes import NO_SANDBOX
from tests.router.features.jobs.site import DEV
from tests.router.harness import HOUR


async def test_the_dev_server_starts_confined_and_unasked_and_its_port_opens_at_once(site):
    reply = await site.call("start_job")

    assert "listens on http://localhost:4001/" in reply.text and not reply.is_error
    assert (site.jobs[1].command, site.jobs[1].is_confined) == (DEV, True)
    assert site.thread.all(ApprovalAsked) == [] and site.thread.last(JobStarted).port == 4001
    assert site.run.replies[0] == runs.OpenServices(("localhost:4001",))


async def test_a_command_that_is_running_is_not_started_twice(site):
    await site.call("start_job")

    assert "Not started again" in (await site.call("start_job", command=DEV)).text
    assert site.running == [1]


@pytest.mark.parametrize("command", ["make bench", f"{DEV}; sh other.sh"])
async def test_any_other_job_waits_for_the_user(site, command):
    await site.call("start_job", command=command)
    asked = site.thread.last(ApprovalAsked)
    assert (asked.approval.kind, asked.approval.detail, site.jobs) == ("job", command, {})
    assert [action.verb for action in asked.actions] == ["allow", "refuse"]

    await site.thread.press(asked.actions[0])

    assert site.jobs[1].command == command and "is running" in site.reply.text


async def test_a_refused_job_does_not_start_and_the_agent_hears_why(site):
    await site.call("start_job", command="make bench")
    await site.thread.say("too slow")

    assert site.jobs == {} and "too slow" in site.reply.reason


async def test_a_late_approval_starts_the_job_when_the_call_is_repeated(site):
    await site.call("start_job", command="make bench")
    await site.harness.skip(HOUR)
    assert site.reply == runs.Postpone("1")
    call = runs.ToolCalled("2", "start_job", '{"command": "make bench"}')
    site.host.next_run(call, runs.Answered("ok"))

    await site.thread.say("ok")

    assert site.running == [1] and len(site.thread.all(ApprovalAsked)) == 1


async def test_a_guard_sees_a_job_as_a_shell_command(site):
    class NoNpm:
        async def before_call(self, call):
            return GuardResult("use pnpm" if call.is_shell and "npm" in call.text else "")

    async def guard(*_):
        return NoNpm()

    site.harness.features.append(Feature(guard=guard))
    await site.configure()

    assert await site.call("start_job") == runs.ToolResult("1", "use pnpm", is_error=True)
    assert site.jobs == {}


@pytest.mark.parametrize(
    ("project", "arguments", "error"),
    [
        ({"permission_mode": "plan"}, {}, "plan mode"),
        ({"dev": ""}, {}, "no `dev` command"),
        ({}, {"command": "a\0b"}, "NUL"),
        ({}, {"command": "x" * 4001}, "at most 4000"),
    ],
)
async def test_a_job_that_cannot_start_is_an_error_that_says_why(site, project, arguments, error):
    await site.configure(**project)

    reply = await site.call("start_job", **arguments)

    assert reply.is_error and error in reply.text and site.jobs == {}


@pytest.mark.parametrize(("answer", "confined"), [(0, [False]), (1, [])])
async def test_with_no_sandbox_the_dev_server_needs_the_iterations_consent(site, answer, confined):
    site.host.sandbox = NO_SANDBOX
    await site.call("start_job")
    assert site.jobs == {}

    await site.thread.press(site.thread.last(UnconfinedAsked).actions[answer])

    assert [job.is_confined for job in site.jobs.values()] == confined
    assert site.reply.is_error == (not confined)


async def test_with_no_sandbox_another_job_takes_one_card_that_says_so(site):
    site.host.sandbox = NO_SANDBOX
    await site.approved("make bench")

    assert site.thread.last(ApprovalAsked).approval.kind == "unconfined_job"
    assert not site.jobs[1].is_confined and site.thread.all(UnconfinedAsked) == []


async def test_jobs_are_capped_in_an_iteration_and_in_all(site):
    threads = [site.thread, site.harness.thread("b"), site.harness.thread("c")]
    for number in range(8):
        await site.approved(f"sleep {number}", threads[number // 3])

    assert "Stop one of 1 (`sleep 0`)" in (await site.call("start_job")).text
    assert "8 jobs at once" in (await site.call("start_job", threads[2])).text
    assert len(site.running) == 8
