"""Gives the agent a turn when a job has ended by itself."""

from __future__ import annotations

from relay.runs import Prompt
from router.api import NEVER, AppContext, Origin, Transaction, enqueue
from router.features.jobs import control, prompts
from router.features.jobs.notices import JobNote
from router.features.jobs.store import Job, Jobs

# Turns about jobs that the user did not approve, with no request from the user between them.
# It keeps a server that crashes each time it is started from using up the quota.
MOST_REPORTS = 2


async def serve(app: AppContext) -> None:
    async def report_due() -> float:
        async with app.store.transaction() as tx:
            news = await Jobs(tx).news()
            for lane in {job.lane for job in news}:
                if await _is_idle(app, tx, lane):
                    await _report(tx, lane, [job for job in news if job.lane == lane])
        return NEVER

    await app.store.changed.follow(report_due)


async def _is_idle(app: AppContext, tx: Transaction, lane: int) -> bool:
    """A running turn may yet read the job's end, and a new task would disturb a merge."""
    doing = [await work.doing(tx, lane) for work in app.background_work]
    return not (any(doing) or await tx.tasks.count(lane))


async def _report(tx: Transaction, lane: int, news: list[Job]) -> None:
    """Queue one task for all of these jobs."""
    for job in news:
        await Jobs(tx).update(job, is_news=False)
    jobs = [job for job in news if not await control.iteration_ending(tx, job)]
    if not jobs:
        return
    place = control.place_of(await tx.lanes.get(lane))
    is_looping = await Jobs(tx).reports_since_request(lane) >= MOST_REPORTS
    if is_looping and not any(job.is_approved for job in jobs):
        await tx.outbox.add(place, JobNote("not_reported", jobs[-1].id))
        return
    outputs = (f"Job {job.id}: {prompts.output(job.output)}" for job in jobs)
    prompt = Prompt(prompts.report(jobs), (prompts.REPORT_NOTE, *outputs))
    task = await enqueue(tx, lane, prompt, Origin.ROUTER, place=place, user=jobs[-1].user)
    for job in jobs:
        await Jobs(tx).update(job, reported_in=task.id)
