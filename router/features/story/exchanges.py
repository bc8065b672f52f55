"""Gathers a request's events into one exchange."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from relay import passages
from router.api import EventRecord, Origin, Settings, Task, TaskState, Transaction, events
from router.features.delivery import review
from router.features.story.entries import (
    ApprovalStep,
    Delay,
    Exchange,
    Happening,
    StoryItem,
    Utterance,
)
from router.features.story.store import StoryEvents

SHORTEST_DELAY = 5  # seconds in the queue that are worth a mention
_SHOWN_AS_THEY_ARE = (
    events.RequestEdited,
    events.FailureReported,
    events.RunCrashed,
    events.RunStalled,
    events.ContentLeftOut,
    events.WorkDelivered,
    events.RuleUnmet,
    events.TurnUndone,
    events.TurnRedone,
)


async def read(settings: Settings, tx: Transaction, task: Task, first: EventRecord) -> Exchange:
    log = StoryEvents(tx)
    records = await log.of_task(task)
    steps = [*await _conversation(log, task, records), *await _outages(log, task, records)]
    steps += [Happening(r.id, r.at, r) for r in records if isinstance(r.event, _SHOWN_AS_THEY_ARE)]
    steps += await _time_in_queue(log, task, first, records)
    undos = [r.event for r in records if isinstance(r.event, events.TurnUndone | events.TurnRedone)]
    is_review = task.origin is Origin.ROUTER and review.parse(task.request.text)
    return Exchange(
        first.id,
        first.at,
        task.origin,
        text="" if is_review else task.request.text,
        attachments=await log.attachments(task.message),
        state=task.state,
        has_run=any(isinstance(r.event, events.RequestSent) for r in records),
        is_steer=task.steer,
        is_undone=bool(undos) and isinstance(undos[-1], events.TurnUndone),
        seconds=task.worked + (tx.now - task.since if task.state is TaskState.RUNNING else 0),
        cost=_cost(settings, task, records),
        tokens=task.usage.tokens,
        steps=tuple(sorted(steps, key=lambda step: step.id)),
    )


async def _conversation(
    log: StoryEvents, task: Task, records: Sequence[EventRecord]
) -> list[StoryItem]:
    """What Claude and the user said. It is read from events, which a deletion erases."""
    approvals, subject = iter(await log.approvals(task)), ""
    steps: list[StoryItem] = []
    posted: list[str] = []
    for record in records:
        where = (record.id, record.at)
        match record.event:
            case events.PassagePosted(text):
                steps.append(Utterance(*where, "passage", text))
                posted.append(text)
            case events.QuestionPut(text):
                subject, tool = next(approvals, ("", ""))
                steps.append(_question(record, subject, tool))
                if subject == "plan":
                    posted.append(text)
            case events.QuestionAnswered(text):
                if subject:  # an approval's answer begins with its verdict
                    verdict, _, said = text.partition(" ")
                else:
                    verdict, said = "", _answers(text)
                files = await log.answer_attachments(record)
                steps.append(Utterance(*where, "answer", said, files, verdict))
            case events.ResultGiven(text) if rest := _without(posted, text):
                steps.append(Utterance(*where, "result", rest))
    return steps


def _question(record: EventRecord, subject: str, tool: str) -> StoryItem:
    if not subject:  # a blank line keeps each question out of the options before it
        text = re.sub(r"(?m)^(- .*\n)(?!- )", r"\1\n", record.text)
        return Utterance(record.id, record.at, "question", text)
    arguments = _arguments(record.text) if subject == "tool" else {}
    text = "" if arguments else record.text
    return ApprovalStep(record.id, record.at, subject, tool, text, arguments)


def _arguments(detail: str) -> dict[str, str]:
    """A tool call's arguments by name. Empty unless `detail` is a JSON object."""
    try:
        given = json.loads(detail)
    except (ValueError, RecursionError):
        return {}
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in (given.items() if isinstance(given, dict) else ())
    }


def _answers(said: str) -> str:
    """Each answer follows its question. A single one does not need it repeated."""
    return said.partition("\n→ ")[2] if said.count("\n→ ") == 1 else said


def _without(posted: Sequence[str], result: str) -> str:
    """The part of a result that earlier steps have not shown."""
    for passage in posted:
        result = result.removeprefix(f"{passage}\n\n")
    return passages.joined([result], posted)


async def _outages(log: StoryEvents, task: Task, records: Sequence[EventRecord]) -> list[Delay]:
    """One delay for each cause, however often the request was tried meanwhile."""
    delays: list[Delay] = []
    for record in records:
        match record.event:
            case events.RequestDelayed(message, why, name):
                delays.append(Delay(record.id, record.at, why, 0, name, message))
            case events.TaskMoved("parked") if not delays:  # an earlier release recorded no cause
                delay = Delay(record.id, record.at, "model")
                if seen := await log.outage_before(record):
                    delay = replace(delay, why=seen.kind, name=seen.provider, message=seen.text)
                delays.append(delay)
            case events.TaskMoved(was="parked" | "held", after=after) if delays:
                delays[-1] = replace(delays[-1], seconds=delays[-1].seconds + after)
    if delays and task.state in (TaskState.PARKED, TaskState.HELD):
        delays[-1] = replace(delays[-1], seconds=0)
    return delays


async def _time_in_queue(
    log: StoryEvents, task: Task, first: EventRecord, records: Sequence[EventRecord]
) -> list[Delay]:
    """The wait before the request was first taken up or withdrawn."""
    moves = [record.event for record in records if isinstance(record.event, events.TaskMoved)]
    is_queued = task.state is TaskState.QUEUED and not moves
    seconds = moves[0].after if moves else 0
    if task.steer or not (is_queued or seconds >= SHORTEST_DELAY):
        return []
    why = "ahead" if await log.had_to_queue(task, first.at) else "slot"
    return [Delay(first.id, first.at, why, seconds)]


def _cost(settings: Settings, task: Task, records: Sequence[EventRecord]) -> float:
    """Each run at its provider's prices. Old runs are deleted, and the task keeps their sum."""
    runs = [record.event for record in records if isinstance(record.event, events.RunEnded)]
    if not runs or sum(run.tokens for run in runs) < task.usage.tokens:
        return settings.observe.cost_of(task.provider, task.usage.counts)
    return sum(settings.observe.cost_of(run.provider, vars(run)) for run in runs)
