"""Moves a task to its next state when its run ends, and tells the user."""

from __future__ import annotations

from dataclasses import replace
from typing import assert_never

from relay import runs
from router.execution import answers, lifetimes, questions, sandbox
from router.execution.providers import outages, probes
from router.execution.turns import results
from router.model.events import FailureReported, RunCrashed, RunStalled
from router.model.notices import (
    Held,
    LeftOut,
    Notice,
    ResultButtons,
    SessionReset,
    SimpleReply,
    TaskFailed,
)
from router.model.records import Lane, Rejection, Task, TaskState
from router.model.settings import Settings
from router.store.database import Transaction

MAX_CRASHES = 3
MAX_RETRY_DELAY = 5  # seconds


async def record(
    settings: Settings,
    tx: Transaction,
    task: Task,
    ended: runs.Ended,
    spec: runs.RunSpec | None,
    result: ResultButtons | None,
) -> None:
    """Apply a run's outcome to its task. `spec` is None if the run never started."""
    lane = await tx.lanes.get(task.lane)
    if spec:
        lane = await tx.lanes.touch(lane, session_used=tx.now)
        task = await tx.tasks.update(task, usage=task.usage + ended.usage, tool="")
        await tx.events.add_run(task, task.provider, ended)
    if task.state is not TaskState.RUNNING:  # it had already stopped for an approval
        return
    has_own_model = uses_own_model(lane, spec)
    match outcome := ended.outcome:
        case runs.Answered(text):
            await outages.record_success(tx, task.provider)
            await tx.tasks.move(task, TaskState.DONE)
            await answers.finish(tx, lane, task, text, result)
        case runs.Asked((), lead):  # a malformed call: there is nothing to answer
            await fail(tx, task, TaskFailed("error", lead))
        case runs.Asked():
            await outages.record_success(tx, task.provider)
            await questions.ask(tx, task, outcome)
        case runs.Postponed():
            await tx.tasks.move(task, TaskState.QUEUED)
        case runs.ProviderDown(runs.OutageKind.ACCOUNT, may_pass=False) if has_own_model:
            # The model that this lane chose may be to blame, so other lanes continue.
            await hold(tx, task, Held.of(outcome, lane.id, task.provider))
        case runs.ProviderDown():
            if spec:
                await outages.record_failure(settings, tx, task.provider, outcome)
            await answers.post_so_far(tx, task)
            await tx.tasks.move(task, TaskState.QUEUED)  # to fail over, or to be parked
        case runs.CannotRun("sandbox") if settings.claude.sandbox == "auto" and spec:
            await sandbox.fall_back(tx, task, outcome)
        case runs.CannotRun(cause, detail, command):
            await hold(tx, task, Held(cause, detail, lane.id, task.provider, command=command))
        case runs.SessionLost(detail) if spec and spec.session:
            await _restart_session(tx, lane, task, detail)
        case runs.SessionLost(detail):  # a new session would fare no better
            await fail(tx, task, TaskFailed("error", detail))
        case runs.Rejected():
            await _note_rejection(settings, tx, task, outcome)
        case runs.Failed("stalled") if not task.stalls:
            await tx.tasks.move(task, TaskState.QUEUED, stalls=1)
            await tx.events.add(RunStalled(), task)
            await tx.outbox.add(task.place, SimpleReply("stalled"))
        case runs.Failed(cause, detail):
            await fail(tx, task, TaskFailed(cause, detail))
        case _:
            assert_never(outcome)


async def fail(tx: Transaction, task: Task, notice: TaskFailed) -> None:
    await answers.post_and_forget(tx, task)
    await tx.tasks.move(task, TaskState.FAILED)
    await tx.events.add_handover(task, "")
    await tx.events.add(FailureReported(notice.detail, notice.why), task)
    result = await results.buttons_for_cut_short(tx, task.id)
    await tx.outbox.add(task.place, replace(notice, task=task.id, result=result), task.user)


async def interrupt(tx: Transaction, task: Task, notice: Notice, *, crashed: bool) -> None:
    """Requeue a task whose run was cut off, or hold it after too many crashes in a row."""
    if crashed:  # the time that we were down is not time worked
        await tx.tasks.update(task, since=tx.now)
        await tx.events.add(RunCrashed(task.tool), task)
    crashes = task.crashes + crashed
    if crashes >= MAX_CRASHES:
        await answers.post_so_far(tx, task)
        await tx.tasks.move(task, TaskState.HELD, crashes=crashes, tool="")
        await tx.outbox.add(task.place, Held("crashes", str(crashes), task.lane), task.user)
    else:
        await tx.tasks.move(task, TaskState.QUEUED, crashes=crashes, tool="")
        await tx.outbox.add(task.place, notice)


def uses_own_model(lane: Lane, spec: runs.RunSpec | None) -> bool:
    """Whether the run used a model that the user chose for this lane."""
    return bool(spec and lane.model and spec.provider.model == lane.model)


async def hold(tx: Transaction, task: Task, notice: Held, shown: Notice | None = None) -> None:
    """Hold a task until the user has fixed the cause. `shown` is posted in place of `notice`."""
    await answers.post_so_far(tx, task)
    await tx.tasks.move(task, TaskState.HELD, reported_outages=())
    await tx.events.add(FailureReported(notice.detail, notice.why), task)
    await tx.outbox.add(task.place, shown or notice, task.user)


async def _restart_session(tx: Transaction, lane: Lane, task: Task, detail: str) -> None:
    """Requeue a task whose session cannot be resumed, to run in a new one."""
    # A session that was cut off before anything was saved in it is not worth a notice.
    never_used = task.began and lane.session_began >= task.began
    await lifetimes.end_session(tx, lane, "lost")
    await tx.tasks.move(task, TaskState.QUEUED)
    if not never_used or task.reply:
        await tx.outbox.add(task.place, SessionReset("lost", detail))


def retry_delay(settings: Settings) -> float:
    """Seconds before a request that was rejected for no known reason is sent again."""
    return min(MAX_RETRY_DELAY, settings.backoff.first)


async def _note_rejection(
    settings: Settings, tx: Transaction, task: Task, rejected: runs.Rejected
) -> None:
    """Store a rejection and requeue the task. Its next attempt looks for the cause."""
    count = task.rejection.count + 1 if task.rejection else 1
    is_fixed = rejected.cause == "media" and count == 1
    rejection = Rejection(rejected.cause, rejected.message, count, is_pending=not is_fixed)
    if is_fixed:
        await tx.outbox.add(task.place, LeftOut("media", rejected.message))
    if rejected.cause == "unknown":
        await probes.require_probe(tx, task.provider)
    wait = retry_delay(settings) if rejected.cause == "unknown" and count == 1 else 0
    state = TaskState.PARKED if wait else TaskState.QUEUED
    await tx.tasks.move(task, state, rejection=rejection, wake_at=tx.now + wait)
