"""Finds out why a provider rejects a run, and removes as little as possible to fix that.

Each guess is sent to the provider in a trial run, which ends at the model's first word and is not
saved. The guesses go from the least loss to the most, and the first that is accepted is taken.
"""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from relay import runs
from relay.host import Host
from router.execution import lifetimes, outcomes, prompts, run_spec, sandbox
from router.execution.confinement import project_config
from router.execution.providers import outages
from router.model.events import ContentLeftOut
from router.model.notices import Held, LeftOut, SessionReset, TaskFailed
from router.model.records import Lane, Rejection, SessionCut, Task, TaskState
from router.model.settings import Settings
from router.runtime.context import AppContext
from router.runtime.feature import Feature
from router.store.database import Transaction

MAX_REJECTIONS = 4  # of one task, after which it is no longer simply retried
TRIAL_TIMEOUT = 300  # seconds

Cause = Literal["nothing", "tool_result", "attachments", "request", "session", "handoff", "all"]


@dataclass(frozen=True)
class Guess:
    """A possible cause of the rejection, and the run that leaves it out."""

    cause: Cause  # what is left out
    spec: runs.RunSpec


Finding = Guess | runs.ProviderDown | runs.CannotRun | None  # None: no guess was accepted


async def investigate(
    app: AppContext, features: Sequence[Feature], lane: Lane, task: Task
) -> Finding:
    """Find the smallest cut that the provider accepts. It has just passed its usual probe."""
    assert task.rejection
    host = app.host_of(lane.project, wait=False)
    sections = await run_spec.instructions(app, features, lane)
    sandboxed = await sandbox.is_sandboxed(app, lane)
    async with app.store.transaction() as tx:
        lane = await tx.lanes.get(lane.id)
        spec = await run_spec.build(app, features, tx, lane, task, sections, sandboxed=sandboxed)
        handoff = await run_spec.handoff(tx, lane, task)
    spec = replace(spec, project_config=await project_config.for_run(app, lane))
    has_own_model, checkout = outcomes.uses_own_model(lane, spec), lane.workspace.project
    if has_own_model and (fault := await host.probe_provider(spec.provider, checkout)):
        return _blame_model(fault)
    if task.rejection.cause == "unknown" and task.rejection.count == 1:
        return Guess("nothing", spec)  # it may have been transient: the run will show
    points = await host.session_points(spec.session, spec.prompt.id) if spec.session else None
    bare = replace(spec, session=None, resume_at="", system=prompts.system(sections))
    bare = replace(bare, prompt=prompts.for_new_session(task), update=None)
    fresh = replace(bare, system=prompts.system(sections, handoff))
    for guess in _guesses(task.rejection, spec, points, fresh, bare):
        match outcome := await _run_trial(host, guess.spec):
            case None:
                return guess
            case runs.ProviderDown() | runs.CannotRun():
                return outcome
    return None


async def act_on(settings: Settings, tx: Transaction, task: Task, finding: Finding) -> None:
    """Apply what `investigate` found: requeue, hold or fail the task."""
    lane, rejection = await tx.lanes.get(task.lane), task.rejection
    assert rejection
    match finding:
        case Guess("nothing") if rejection.count >= MAX_REJECTIONS:
            fault = runs.ProviderDown(
                runs.OutageKind.UNKNOWN, rejection.message, is_explained=False
            )
            await outages.record_failure(settings, tx, task.provider, fault)
            await tx.tasks.move(task, TaskState.QUEUED, rejection=None)
        case Guess():
            task = await tx.tasks.update(task, rejection=replace(rejection, is_pending=False))
            await _leave_out(tx, lane, task, finding)
        case runs.ProviderDown(fix="model", message=message):
            await outcomes.hold(
                tx, task, Held("account", message, lane.id, task.provider, fix="model")
            )
        case runs.ProviderDown():
            await outages.record_failure(settings, tx, task.provider, finding)
            await tx.tasks.move(task, TaskState.QUEUED)
        case runs.CannotRun(cause, detail):
            await outcomes.hold(tx, task, Held(cause, detail, lane.id, task.provider))
        case None:
            await outcomes.hold(
                tx, task, Held("rejected", rejection.message, lane.id, task.provider)
            )


def _blame_model(fault: runs.ProviderDown | runs.CannotRun) -> runs.ProviderDown | runs.CannotRun:
    """Mark a refusal as caused by the model that the user chose."""
    refusals = (runs.OutageKind.ACCOUNT, runs.OutageKind.UNKNOWN)
    if isinstance(fault, runs.ProviderDown) and fault.kind in refusals:
        return replace(fault, fix="model")
    return fault


def _guesses(
    rejection: Rejection,
    spec: runs.RunSpec,
    points: runs.SessionPoints | None,
    fresh: runs.RunSpec,
    bare: runs.RunSpec,
) -> Iterator[Guess]:
    """The guesses, least loss first. `fresh` starts a new session, and `bare` has no hand-off."""
    cause, ping = rejection.cause, runs.Prompt("ping")
    before = replace(spec, session=None, resume_at="")
    if points and not points.is_first:
        before = replace(spec, resume_at=points.before or spec.resume_at)
    if cause == "too_long":  # a nearly full session would take a ping, but no real request
        yield Guess("session", fresh)
    elif cause != "conversation" or rejection.count == 1:
        # Moderation may reject it after the model's first word, where no trial would see it.
        yield Guess("nothing", spec)
    if points and points.last_reply and cause != "too_long":
        prompt = runs.Prompt(prompts.RESULT_LEFT_OUT)
        yield Guess("tool_result", replace(spec, resume_at=points.last_reply, prompt=prompt))
    elif not (points and points.last_reply):
        for prompt in _without_attachments(spec.prompt):
            yield Guess("attachments", replace(before, prompt=prompt))
    yield Guess("request", replace(before, prompt=ping))
    if cause != "too_long":
        yield Guess("session", fresh)
    if bare != fresh:
        yield Guess("handoff", bare)
    yield Guess("all", replace(bare, prompt=ping))


def _without_attachments(prompt: runs.Prompt) -> Iterator[runs.Prompt]:
    """The prompt without its files, and then also without what was pasted or quoted."""
    if not prompt.text.strip():
        return
    others = tuple(block for block in prompt.context if not block.endswith(prompt.files))
    for context in dict.fromkeys((others, ())):
        if context != prompt.context or prompt.files:
            blocks = (*context, prompts.ATTACHMENTS_LEFT_OUT)
            yield replace(prompt, context=blocks, files=(), id=str(uuid.uuid4()))


async def _run_trial(host: Host, spec: runs.RunSpec) -> runs.Outcome | None:
    """Send a trial run. Returns its failure, or None if the provider accepts it."""
    trial = replace(spec, is_trial=True, linger=0, max_seconds=TRIAL_TIMEOUT)
    async with host.run(replace(trial, maybe_sent=spec.maybe_sent and not spec.resume_at)) as run:
        async for event in run:
            if isinstance(event, runs.ModelResponded):
                break
            if isinstance(event, runs.Ended) and not isinstance(event.outcome, runs.Answered):
                return event.outcome
    return None


async def _leave_out(tx: Transaction, lane: Lane, task: Task, guess: Guess) -> None:
    """Apply an accepted guess to the session and the task, and tell the user what was lost."""
    assert task.rejection
    cause, spec, message = guess.cause, guess.spec, task.rejection.message
    if cause == "tool_result" and task.rejection.count >= MAX_REJECTIONS:
        await _cut_session(tx, lane, spec)
        await outcomes.fail(tx, task, TaskFailed("error", message))
        return
    if cause != "nothing":
        await _cut_session(tx, lane, spec)
        await tx.events.add(ContentLeftOut(cause), task)
    match cause:
        case "tool_result" | "attachments":
            if task.reply or cause == "tool_result":
                await tx.tasks.update(task, reply=spec.prompt)
            else:
                await tx.tasks.update(task, request=spec.prompt)
            await tx.outbox.add(task.place, LeftOut(cause, message))
        case "session":
            await tx.outbox.add(task.place, SessionReset("rejected", message))
        case "handoff" | "all":
            await tx.outbox.add(task.place, LeftOut("history", message))
    if cause in ("request", "all"):
        await outcomes.fail(tx, task, TaskFailed("rejected", message))
    else:
        await tx.tasks.move(task, TaskState.QUEUED)


async def _cut_session(tx: Transaction, lane: Lane, accepted: runs.RunSpec) -> None:
    """Make the lane's next run start where the accepted trial did."""
    if accepted.session is None:
        await lifetimes.end_session(tx, lane, "rejected")
    elif accepted.resume_at:
        await tx.lanes.update(lane, cut=SessionCut(accepted.session, accepted.resume_at))
