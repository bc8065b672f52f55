"""Starts and stops jobs in the store. `worker.py` then does the same to their processes."""

from __future__ import annotations

from dataclasses import replace

from relay.host import Host
from relay.job_data import JobStatus
from router.api import AppContext, Lane, Transaction, events, learn_secrets
from router.features.jobs.notices import JobNote, JobStarted
from router.features.jobs.store import Ending, Job, Jobs

MOST_IN_ITERATION, MOST_IN_ALL = 3, 8  # jobs at once

_FINISHES = (events.WorkMerged, events.FinishedWithoutMerge, events.IterationArchived)


def place_of(lane: Lane) -> int:
    return lane.place or lane.channel


async def obstacle(tx: Transaction, lane: int, command: str) -> JobNote | None:
    """Why this command cannot be started now: it is running already, or there is no room."""
    live = [job for job in await Jobs(tx).unended() if job.is_live]
    here = [job for job in live if job.lane == lane]
    if same := next((job for job in here if job.command == command), None):
        return JobNote("running", same.id)
    if len(here) >= MOST_IN_ITERATION:
        return JobNote("full_here", MOST_IN_ITERATION)
    return JobNote("full_everywhere", MOST_IN_ALL) if len(live) >= MOST_IN_ALL else None


async def start(tx: Transaction, wanted: Job) -> Job | JobNote:
    """Store a job for the worker to start, or return why not."""
    if refusal := await obstacle(tx, wanted.lane, wanted.command):
        return refusal
    finishes = await tx.events.latest(wanted.lane, _FINISHES, 1)
    since_event = finishes[0].id if finishes else 0
    job = await Jobs(tx).put(replace(wanted, began=tx.now, since_event=since_event))
    await tx.events.add(events.JobBegun(job.command, job.id), await tx.lanes.get(job.lane))
    return job


async def stop(tx: Transaction, job: Job, ending: Ending) -> None:
    await Jobs(tx).update(job, state="stopping", ending=ending)


async def iteration_ending(tx: Transaction, job: Job) -> Ending | None:
    """Whether the job's iteration has been finished or closed since the job began."""
    if (await tx.lanes.get(job.lane)).state != "active":
        return "closed"
    for record in await tx.events.latest(job.lane, _FINISHES, 1):
        if record.id > job.since_event:
            return "closed" if isinstance(record.event, events.IterationArchived) else "finished"
    return None


async def show(tx: Transaction, job: Job, place: int | None = None) -> None:
    """Post the job's start in `place`, or else bring that message up to date."""
    notice, key = JobStarted(job.id, job.command, job.first_port, job.is_live), f"job:{job.id}"
    if place:
        await tx.outbox.add(place, notice, edit_key=key)
    else:
        await tx.outbox.revise(key, notice)


async def look_at(
    app: AppContext, host: Host, lane: Lane, job: Job, seconds: float, *, until_listening: bool
) -> JobStatus:
    """Ask the host about a job, as `Host.job_status` does, and store the ports that it has."""
    status = await host.job_status(lane.workspace, job.id, seconds, until_listening)
    async with app.store.transaction() as tx:
        job = await Jobs(tx).get(job.id)
        if status.is_running and status.ports != job.ports:
            await show(tx, await Jobs(tx).update(job, ports=status.ports))
    return status


async def local_ports(_app: AppContext, tx: Transaction, lane: Lane) -> list[int]:
    """The ports of the iteration's jobs, which its sandboxed commands may reach."""
    live = await Jobs(tx).live_in(lane.id)
    return sorted({port for job in live for port in (job.port, *job.ports) if port})


async def read_log(app: AppContext, lane: Lane, job: Job, characters: int) -> str:
    """The end of a job's output, with secrets masked. Raises `HostError`."""
    if job.ending == "not_started":
        return job.output
    await learn_secrets(app, lane.project, lane.workspace, wait=False)
    host = app.host_of(lane.project, wait=False)
    return app.mask(await host.job_log(lane.workspace, job.id, characters)) or job.output
