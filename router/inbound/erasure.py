"""Removes the text of a message that the user has deleted from all that the router keeps.

`erase` does so at once wherever the text could be shown or handed on. A task that is under way
keeps a copy that only the model gets. When that task has ended, `serve` erases again, since the
task's result may repeat the message, and then drops the last copies.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from relay.host import HostError
from relay.runs import Prompt
from router.execution import prompts, questions
from router.inbound.voice import notes as voice_notes
from router.model.events import IterationBegun, QuestionAnswered, RequestErased, RequestSent
from router.model.notices import Backlog, OpenThread
from router.model.records import EventRecord, InboxMessage, Lane, Task
from router.runtime.context import AppContext
from router.store import feature_tables
from router.store.database import Transaction
from router.store.deletions import (
    Deletion,
    Deletions,
    MessageEvents,
    MessageInbox,
    MessageOutbox,
    MessageTasks,
    TypedAnswer,
    TypedAnswers,
)
from router.store.events import DELETED
from router.store.signals import KeyedWorkerPool

log = logging.getLogger(__name__)

SHORTEST_ECHO = 8  # bytes; a shorter text in a result, such as "ok", need not be a quotation


@dataclass(frozen=True)
class _Traces:
    """The records that hold one message's text."""

    received_rows: Sequence[InboxMessage]
    requests: Sequence[Task]
    answer: TypedAnswer | None
    answered: Task | None
    texts: Sequence[str]  # every version of it, the longest first

    @property
    def tasks(self) -> list[Task]:
        return [*self.requests, *([self.answered] if self.answered else [])]

    @property
    def echoes(self) -> list[str]:
        return [text for text in self.texts if len(text.encode()) >= SHORTEST_ECHO]


async def erase(app: AppContext, tx: Transaction, message: int) -> None:
    await Deletions(tx).put(Deletion(message))
    traces = await _trace(tx, message)
    changed = [event for task in traces.tasks for event in await _erase_events(tx, task, traces)]
    for task in traces.requests:
        await _erase_request(tx, task)
        await _erase_title(app, tx, task, traces)
    if traces.answer and (question := await tx.questions.find(traces.answer.question)):
        await questions.replace_answer(tx, question, traces.answer.text or "📎", DELETED)
        await MessageOutbox(tx).forget_answers(question)
    for task in traces.tasks:
        for text in traces.echoes:
            await feature_tables.erase_quotation(tx, task.lane, text)
        await tx.events.add(RequestErased(), task)  # so that its state file is written again
    await _erase_quotes(tx, message, traces.texts, changed)
    await _erase_unsent(app, tx, message, traces)
    await voice_notes.erase(tx, message)
    for received in traces.received_rows:
        if (
            received.message
            and "reflect" in received.message.text[:40].lower()
            and not traces.tasks
        ):
            await feature_tables.erase_inquiry(tx, received.place, received.message.text.strip())


async def _trace(tx: Transaction, message: int) -> _Traces:
    received_rows, requests = await MessageInbox(tx).of(message), await MessageTasks(tx).of(message)
    texts = [received.message.text.strip() for received in received_rows if received.message]
    answer = await TypedAnswers(tx).find(message)
    if texts and texts[0] and not (answer or requests):
        answer = await TypedAnswers(tx).guess(received_rows[0], texts[0])
        answer = answer and await TypedAnswers(tx).put(answer)
    answered = (
        await tx.tasks.find((await tx.events.get(answer.event)).task or 0) if answer else None
    )
    for task in requests:
        texts.append(task.request.text.strip())
        texts += filter(None, map(prompts.request_if_deleted, task.request.context))
    versions = {*texts, answer.text if answer else ""} - {"", DELETED}
    return _Traces(
        received_rows, requests, answer, answered, sorted(versions, key=len, reverse=True)
    )


async def _erase_events(
    tx: Transaction, task: Task, traces: _Traces
) -> list[tuple[EventRecord, EventRecord]]:
    """Returns each event that has changed, before and after."""
    changed = []
    for event in await MessageEvents(tx).of_task(task):
        text = event.text
        if isinstance(event.event, RequestSent):
            text = DELETED if task in traces.requests else text
        elif isinstance(event.event, QuestionAnswered):
            if traces.answer and event.id == traces.answer.event:
                text = prompts.with_answer_replaced(text, traces.answer.text, DELETED)
        else:
            for echo in traces.echoes:
                # A verdict, and a tool call's arguments, are stored as JSON.
                escaped = (json.dumps(echo, ensure_ascii=flag)[1:-1] for flag in (False, True))
                for form in (echo, *escaped):
                    text = text.replace(form, DELETED)
        if text != event.text:
            changed.append((event, await tx.events.update(event, text=text)))
    lane = await tx.lanes.get(task.lane)
    for told in (lane, *await tx.lanes.forks(lane.project)):  # a fork inherits hand-offs
        handoff = told.handoff
        for before, after in changed:
            handoff = handoff.replace(prompts.handoff_item(before), prompts.handoff_item(after))
        await tx.lanes.update(told, handoff=handoff)
    return changed


async def _erase_request(tx: Transaction, task: Task) -> None:
    """Replace the text. A copy stays in the context, in case the run has to be repeated."""
    request = task.request
    if request.text != DELETED:
        context = (prompts.deleted_request(request.text), *request.context)
        request = replace(request, text=DELETED, context=context, is_slash_command=False)
        await tx.tasks.update(task, request=request)


async def _erase_title(app: AppContext, tx: Transaction, task: Task, traces: _Traces) -> None:
    """Erase the iteration's title if it came from the message, and not from the user."""
    lane = await tx.lanes.get(task.lane)
    made_here = any(
        received.place == task.place
        and (received.message.origin == "carried" or not received.message.title)
        for received in traces.received_rows
        if received.message
    )
    openings = (" ".join(app.mask(text).split()) for text in traces.texts)
    title = " ".join(lane.title.split())
    if made_here and title and any(opening.startswith(title) for opening in openings):
        await tx.lanes.update(lane, title="")
        for event in await tx.events.latest(lane.id, [IterationBegun], 1):
            await tx.events.update(event, text=DELETED)


async def _erase_quotes(
    tx: Transaction,
    message: int,
    texts: Sequence[str],
    changed: Sequence[tuple[EventRecord, EventRecord]],
) -> None:
    """Erase the text from later messages that quote it, and from recaps of the chat."""
    recaps = [(prompts.recap_item(before), prompts.recap_item(after)) for before, after in changed]

    def without(quoted: str) -> str:
        for before, after in recaps:
            quoted = f"{quoted}\n\n".replace(f"{before}\n\n", f"{after}\n\n")[:-2]
        return DELETED if quoted.strip() in texts else quoted

    def cleaned(prompt: Prompt) -> Prompt:
        return replace(prompt, context=tuple(prompts.requoted(c, without) for c in prompt.context))

    for received in await MessageInbox(tx).quoting_after(message):
        assert received.message
        quotes = tuple(replace(q, text=without(q.text)) for q in received.message.quotes)
        if quotes != received.message.quotes:
            await tx.inbox.update(received, message=replace(received.message, quotes=quotes))
    for task in await MessageTasks(tx).with_context_after(message):
        request, reply = cleaned(task.request), task.reply and cleaned(task.reply)
        if (request, reply) != (task.request, task.reply):
            await tx.tasks.update(task, request=request, reply=reply)


async def _erase_unsent(app: AppContext, tx: Transaction, message: int, traces: _Traces) -> None:
    """Cancel what is still pending for the message, and erase it from unsent notices."""
    texts = (*traces.texts, *app.mask(traces.texts))
    places = {received.place for received in traces.received_rows}
    for outgoing in await MessageOutbox(tx).unsent():
        match outgoing.notice:
            case OpenThread(carried) if carried.id == message:
                await tx.outbox.delete(outgoing.id)
            case Backlog("old", opening) if outgoing.place in places and opening.strip():
                if any(text.startswith(opening.strip()) for text in texts):
                    await tx.outbox.update(
                        outgoing, notice=replace(outgoing.notice, detail=DELETED)
                    )
    for received in traces.received_rows:
        if received.kind == "new" and received.state != "handled":
            await tx.inbox.update(received, state="handled")


async def serve(app: AppContext) -> None:
    async def due() -> list[int]:
        async with app.store.transaction() as tx:
            return await Deletions(tx).ready()

    async def work(message: int) -> None:
        if message in await due():
            await _remove_attachments(app, message)
            async with app.store.transaction() as tx:
                await erase(app, tx, message)
                await _drop_last_copies(tx, message)
            async with app.store.transaction() as tx:
                await Deletions(tx).empty_journal()

    async with app.store.transaction() as tx:
        await Deletions(tx).overwrite_freed_space()
    await KeyedWorkerPool(app.store.changed, due, work).serve()


async def _remove_attachments(app: AppContext, message: int) -> None:
    """Delete the message's files, except any that another message attached too."""
    found: list[tuple[Lane, tuple[str, ...]]] = []
    async with app.store.transaction() as tx:
        traces = await _trace(tx, message)
        for task in traces.tasks:
            others = await MessageTasks(tx).with_files(task.lane)
            kept = {p for t in others if t.message != message for p in own_files(t.request)}
            paths = own_files(task.request) if task.message == message else ()
            paths += traces.answer.files if traces.answer else ()
            if paths := tuple(path for path in paths if path not in kept):
                found.append((await tx.lanes.get(task.lane), paths))
    for lane, paths in found:
        try:
            await app.host_of(lane.project).remove_files(lane.workspace, paths)
        except HostError as error:
            log.warning("the attachments of deleted message %s stay: %s", message, error)


def own_files(prompt: Prompt) -> tuple[str, ...]:
    """The files attached to the message itself, not to one that it quotes."""
    return tuple(path for path in prompt.files if prompts.attached(path, True) in prompt.context)


async def _drop_last_copies(tx: Transaction, message: int) -> None:
    traces = await _trace(tx, message)
    for task in traces.requests:
        await tx.tasks.update(task, request=Prompt(DELETED, id=task.request.id))
    for task in traces.tasks:
        await tx.tasks.update(task, reply=None, tool="", narration="", todos=(), parts=())
    if traces.answer:
        await TypedAnswers(tx).update(traces.answer, text="", files=())
    for received in traces.received_rows:  # the ids stay, so that catching up cannot bring it back
        await tx.inbox.update(received, message=None, state="handled")
    await Deletions(tx).put(Deletion(message, open=False))
