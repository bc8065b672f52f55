"""The agent's tools to start, read and stop a job."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import anyio
from pydantic import BaseModel, Field

from relay.runs import JOB_TOOL, Approval, ApprovalKind, Mode
from router.api import (
    NEVER,
    AgentTool,
    AppContext,
    Confinement,
    Lane,
    Task,
    ToolCommand,
    ToolError,
    approvals,
    confinement_of,
)
from router.features.jobs import control, prompts
from router.features.jobs.notices import JobNote
from router.features.jobs.store import Job, Jobs, JobState

SERVER_WAIT, COMMAND_WAIT = 60, 2  # seconds that `start_job` waits for a port, or an early end
SHOWN_AT_START, SHOWN = 1500, 6000  # characters of output


class JobRequest(BaseModel):
    command: str = Field("", max_length=4000, description="Omit for the project's dev server")
    server: bool = Field(False, description="Wait until it listens")


class JobNumber(BaseModel):
    job: int = Field(0, ge=0, lt=10**9, description="Omit for the latest")


async def _start_job(
    app: AppContext, lane: Lane, task: Task, request: JobRequest
) -> str | ToolCommand:
    dev = app.settings.project(lane.project).dev.strip()
    command = request.command.strip() or dev
    mode = approvals.permission_mode(app.settings.permission_mode(lane.project), task.planning)
    if mode is Mode.PLAN:
        raise ToolError("No job can start in plan mode.")
    if not command:
        raise ToolError("This project has no `dev` command. Give the command to run.")
    if "\0" in command:
        raise ToolError("A command cannot contain a NUL character.")
    async with app.store.transaction() as tx:
        obstacle = await control.obstacle(tx, lane.id, command)
    if obstacle:
        return await _instead_of_starting(app, lane, obstacle)
    job = Job(lane.id, task.user, command, is_dev=command == dev, is_awaited=True)
    approval = None
    if not (job.is_dev or mode is Mode.UNRESTRICTED):
        is_confined = await confinement_of(app, lane, wait=False) is Confinement.CONFINED
        job = replace(job, is_approved=True, needs_no_sandbox=not is_confined)
        kind: ApprovalKind = "job" if is_confined else "unconfined_job"
        approval = Approval(JOB_TOOL, command, lane.workspace.workdir, kind=kind)
    return ToolCommand(command, approval, partial(_start, app, lane, job, request.server))


async def _start(app: AppContext, lane: Lane, wanted: Job, is_server: bool) -> str:
    may_start = wanted.is_approved or (await confinement_of(app, lane, wait=False)).may_run
    async with app.store.transaction() as tx:
        job = await control.start(tx, wanted)
    if isinstance(job, JobNote):
        return await _instead_of_starting(app, lane, job)
    deadline = NEVER if may_start else tx.now + app.settings.claude.approval_hold
    seconds = SERVER_WAIT if is_server or job.is_dev else COMMAND_WAIT
    try:
        job = await _wait_while(app, job, "starting", deadline=deadline)
        described = await _describe(app, lane, job, SHOWN_AT_START, seconds)
    finally:  # the job outlives a call that fails, and its end must then mention the user
        with anyio.CancelScope(shield=True):
            async with app.store.transaction() as tx:
                job = await Jobs(tx).update(await Jobs(tx).get(job.id), is_awaited=False)
    if job.state == "ended" and job.code != 0:
        raise ToolError(described)
    return described


async def _instead_of_starting(app: AppContext, lane: Lane, obstacle: JobNote) -> str:
    """Describe the job that already runs the command, or refuse for lack of room."""
    if obstacle.why == "running":
        job = await find(app, lane, obstacle.number)
        return f"Not started again. {await _describe(app, lane, job, SHOWN_AT_START)}"
    if obstacle.why == "full_everywhere":
        raise ToolError(
            f"Not started: all iterations together can run {obstacle.number} jobs at once. "
            "Stop one of yours, or ask the user to stop one with `!jobs`."
        )
    async with app.store.transaction() as tx:
        live = ", ".join(f"{job.id} (`{job.command}`)" for job in await Jobs(tx).live_in(lane.id))
    raise ToolError(
        f"Not started: an iteration can run {obstacle.number} jobs. Stop one of {live}."
    )


async def _read_job(app: AppContext, lane: Lane, _task: Task, which: JobNumber) -> str:
    return await _describe(app, lane, await find(app, lane, which.job), SHOWN)


async def _stop_job(app: AppContext, lane: Lane, _task: Task, which: JobNumber) -> str:
    job = await find(app, lane, which.job)
    async with app.store.transaction() as tx:
        if (job := await Jobs(tx).get(job.id)).is_live:
            await control.stop(tx, job, "by_agent")
    return await _describe(app, lane, replace(job, state="stopping"), SHOWN_AT_START)


async def find(app: AppContext, lane: Lane, number: int) -> Job:
    """This iteration's job with this number. For 0, its latest: one that is running, if any is."""
    async with app.store.transaction() as tx:
        latest = await Jobs(tx).latest_in(lane, 5)
        job = await Jobs(tx).find_in(lane, number) if number else next(iter(latest), None)
    if job is None:
        known = ", ".join(f"{one.id} (`{one.command}`)" for one in latest) or "none"
        raise ToolError(f"There is no such job. This iteration's latest jobs: {known}.")
    return job


async def _describe(
    app: AppContext, lane: Lane, job: Job, characters: int, seconds: float = 0
) -> str:
    """The job's state and output, after up to `seconds` for it to listen or end."""
    if job.state == "starting":
        return prompts.starting(job)
    if job.state == "running":
        host = app.host_of(lane.project, wait=False)
        status = await control.look_at(app, host, lane, job, seconds, until_listening=True)
        if status.is_running:
            text = await control.read_log(app, lane, job, characters)
            return f"{prompts.running(job, status.ports)}\n{prompts.output(text)}"
    job = await _wait_while(app, job, "running", "stopping")
    text = await control.read_log(app, lane, job, characters)
    async with app.store.transaction() as tx:
        await Jobs(tx).update(job, is_news=False)
    return f"{prompts.ended(job)}\n{prompts.output(text)}"


async def _wait_while(app: AppContext, job: Job, *states: JobState, deadline: float = NEVER) -> Job:
    async def has_moved() -> bool:
        nonlocal job
        async with app.store.transaction() as tx:
            job = await Jobs(tx).get(job.id)
        return job.state not in states

    await app.store.changed.until(has_moved, deadline)
    await has_moved()
    return job


def _in_iteration(lane: Lane) -> bool:
    return not lane.is_chat


TOOLS = (
    AgentTool(
        JOB_TOOL,
        "Run a shell command as a job, in the working directory, with a free port in $PORT. "
        "Keep it in the foreground. Any command but the dev server asks the user.",
        JobRequest,
        _start_job,
        _in_iteration,
    ),
    AgentTool("read_job", "A job's state and last output.", JobNumber, _read_job, _in_iteration),
    AgentTool("stop_job", "Stop a job.", JobNumber, _stop_job, _in_iteration),
)
