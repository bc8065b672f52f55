"""Follows each job from its start to its end, and tells the user of both."""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial

from relay.host import HostError
from router.api import (
    AppContext,
    Confinement,
    KeyedWorkerPool,
    Lane,
    Notice,
    Transaction,
    ask_confinement,
    confinement_of,
    events,
    notices,
    wait_for_setup,
)
from router.features.jobs import control
from router.features.jobs.notices import JobEnded, JobStopped
from router.features.jobs.store import Job, Jobs

log = logging.getLogger(__name__)

WATCH = 60  # seconds that one call to the host waits; each call renews the job's lease there
OUTPUT_KEPT = 3000  # characters


async def serve(app: AppContext) -> None:
    async def unended() -> list[int]:
        async with app.store.transaction() as tx:
            return [job.id for job in await Jobs(tx).unended()]

    await KeyedWorkerPool(app.store.changed, unended, partial(_follow, app)).serve()


async def stop_earlier_jobs(app: AppContext) -> None:
    """At start: the jobs of the last run have ended with it, and their threads are to be told."""
    async with app.store.transaction() as tx:
        for job in await Jobs(tx).unended():
            await control.stop(tx, job, job.ending or "shutdown")


async def forget_restored(_app: AppContext, tx: Transaction) -> list[int]:
    """A backup's jobs are long gone: start none of them, and no turn about one."""
    for job in await Jobs(tx).news():
        await Jobs(tx).update(job, is_news=False)
    for job in await Jobs(tx).unended():
        await control.stop(tx, job, job.ending or "shutdown")
    return []


async def _follow(app: AppContext, number: int) -> None:
    async def must_stop() -> bool:
        async with app.store.transaction() as tx:
            job = await Jobs(tx).get(number)
            return not job.is_live or bool(await control.iteration_ending(tx, job))

    async with app.store.transaction() as tx:
        job = await Jobs(tx).get(number)
        lane = await tx.lanes.get(job.lane)
    if job.state == "ended":
        return

    async def run() -> None:
        nonlocal job
        job = await _run(app, lane, job)

    if not await must_stop():
        await app.store.changed.unless(must_stop, run())
    with suppress(HostError):  # a worker that is offline ends the job when its lease runs out
        await app.host_of(lane.project, wait=False).stop_job(lane.workspace, number)
        job = replace(job, output=await control.read_log(app, lane, job, OUTPUT_KEPT))
    async with app.store.transaction() as tx:
        await _record_end(tx, job)


async def _run(app: AppContext, lane: Lane, job: Job) -> Job:
    """Start the job and wait for it to exit. Returns it with how it ended, not yet stored."""
    try:
        if job.state == "starting":
            if not (confinement := await _confinement(app, lane, job)).may_run:
                return replace(job, ending="refused")
            await _start(app, lane, job, confinement.is_confined)
    except HostError as error:
        return replace(job, ending="not_started", output=app.mask(str(error)))
    watch = partial(control.look_at, app, app.host_of(lane.project), lane, job, WATCH)
    try:
        status = await watch(until_listening=True)
        while status.is_running:
            status = await watch(until_listening=False)
    except HostError as error:
        log.warning("job %d is lost: %s", job.id, error)
        return replace(job, ending="lost")
    return replace(job, ending="lost" if status.code is None else "exited", code=status.code)


async def _confinement(app: AppContext, lane: Lane, job: Job) -> Confinement:
    """How the job may run. With no sandbox, this waits for the user's answer for the iteration."""
    if not job.needs_no_sandbox:
        place = control.place_of(lane)
        return await ask_confinement(app, lane, place, job.user, also=[job.command], wait=False)
    found = await confinement_of(app, lane, wait=False)
    return found if found.may_run else Confinement.UNCONFINED


async def _start(app: AppContext, lane: Lane, job: Job, is_confined: bool) -> None:
    host = app.host_of(lane.project, wait=False)
    if not job.is_awaited:  # the agent's call has waited for all this already
        await _make_ready(app, lane, job)
    port = await host.start_job(lane.workspace, job.id, job.command, is_confined)
    async with app.store.transaction() as tx:
        if (job := await Jobs(tx).get(job.id)).is_live:
            job = await Jobs(tx).update(job, state="running", port=port)
            await control.show(tx, job, control.place_of(await tx.lanes.get(job.lane)))


async def _make_ready(app: AppContext, lane: Lane, job: Job) -> None:
    """Open the worktree, which archiving removes, and wait for the project's `setup`."""
    host = app.host_of(lane.project, wait=False)
    await host.open_workspace(lane.workspace, app.settings.project(lane.project).env_files)
    if failure := await wait_for_setup(app, lane, control.place_of(lane), job.user):
        raise HostError(failure)


async def _record_end(tx: Transaction, seen: Job) -> None:
    """Store the end. A reason that the store has for it comes before what the host has `seen`."""
    job = await Jobs(tx).get(seen.id)
    imposed = job.ending or await control.iteration_ending(tx, job)
    job = await Jobs(tx).update(
        job,
        state="ended",
        ending=imposed or seen.ending,
        code=seen.code,
        output=seen.output,
        is_news=not imposed and seen.ending != "refused",
    )
    lane = await tx.lanes.get(job.lane)
    await tx.events.add(events.JobFinished(job.output, job.id, job.ending or "", job.code), lane)
    place = control.place_of(lane)
    await control.show(tx, job)
    await tx.outbox.add(place, _end_notice(job, tx.now), None if job.is_awaited else job.user)
    if lane.state != "active" and lane.place:  # the notice has unarchived the thread
        await tx.outbox.add(place, notices.ArchiveThread())


def _end_notice(job: Job, now: float) -> Notice:
    assert job.ending
    ended = partial(JobEnded, number=job.id, line=job.command, seconds=now - job.began)
    match job.ending:
        case "exited":
            return ended(
                "failed" if job.code else "succeeded", code=job.code or 0, output=job.output
            )
        case "not_started" | "lost":
            return ended(job.ending, code=0, output=job.output)
        case _:
            return JobStopped(job.ending, job.id, job.command)
