"""Turns a message into a task, or into the answer that a task is waiting for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from relay.runs import Prompt, digest
from router.execution import lifetimes, questions, tasks
from router.inbound import attachments, backlog, erasure, iterations
from router.model.events import QuestionAnswered, RequestEdited
from router.model.messages import Incoming
from router.model.notices import Misused, SimpleReply
from router.model.records import Origin, Question, Task
from router.runtime.command import Command, MessageContext, matching_commands
from router.runtime.context import AppContext
from router.store.database import Transaction
from router.store.deletions import MessageTasks, TypedAnswer, TypedAnswers

MAX_QUEUE = 1000  # unfinished tasks in one lane

Intent = Literal["plain", "send", "steer", "cc"]


async def is_surely_request(
    app: AppContext, commands: Sequence[Command], tx: Transaction, message: Incoming
) -> bool:
    """Whether the message will become a request, whatever the ones before it do."""
    return (
        bool(message.text.strip())
        and not backlog.is_old(app, message)
        and not any(matching_commands(commands, message))
        and await tx.bindings.find(message.channel) is not None
    )


async def accept(ctx: MessageContext, text: str, intent: Intent = "plain") -> None:
    """Queue `text` as a task, or use it to answer the lane's open question."""
    app, message = ctx.app, ctx.message
    if not (text.strip() or message.attachments or message.quotes):
        await ctx.reply(
            SimpleReply(message.unsupported or "empty") if intent == "plain" else Misused(intent)
        )
        return
    if not ctx.inbox_message.acknowledged:
        await app.surface.acknowledge(message)
    lane = await iterations.enter_lane(ctx)
    if ctx.found_lane is None:  # its process can start while the run is still being prepared
        app.expected.add(message.place, app.clock.now(), again=True)
    prompt, refusals = await attachments.compose(app, lane, message, text)
    question = await questions.answered_by(app, lane, message) if intent == "plain" else None
    async with app.store.transaction() as tx:
        is_full = not question and await tx.tasks.count(lane.id) >= MAX_QUEUE
    if is_full:
        await backlog.offer(ctx, "full", str(MAX_QUEUE))
        return
    async with ctx.mark_handled() as tx:
        for notice in refusals:
            await tx.outbox.add(message.place, notice)
        lane = await tx.lanes.touch(await tx.lanes.get(lane.id), place=message.place)
        if question and await questions.answer_in_words(tx, question, prompt, message):
            await _note_answer(tx, question, prompt, message)
            return
        await lifetimes.expire_session(app.settings, tx, lane)
        prompt = replace(prompt, is_slash_command=intent == "cc")
        # With nothing begun there is nothing to steer, and so no reason to jump the queue.
        has_begun = any(front.began for front in await tx.tasks.unfinished(lane.id, 1))
        await tasks.enqueue(
            tx,
            lane.id,
            prompt,
            Origin.MESSAGE,
            place=message.place,
            user=message.user,
            message=message.id,
            steer=intent == "steer" and has_begun,
        )


async def _note_answer(tx: Transaction, to: Question, words: Prompt, message: Incoming) -> None:
    """Record which message gave the answer, so that deleting the message can erase it."""
    [event] = await tx.events.latest(to.lane, [QuestionAnswered], 1)
    answer = TypedAnswer(message.id, event.id, to.id, words.text.strip(), erasure.own_files(words))
    await TypedAnswers(tx).put(answer)


async def send(ctx: MessageContext) -> None:
    await accept(ctx, ctx.argument, "send")


async def steer(ctx: MessageContext) -> None:
    await accept(ctx, ctx.argument, "steer")


async def slash_command(ctx: MessageContext) -> None:
    await accept(ctx, _slashed(ctx.argument), "cc")


def _slashed(text: str) -> str:
    bare = text.lstrip().lstrip("/／")
    return f"/{bare}" if bare else ""


async def amend(ctx: MessageContext, text: str) -> None:
    """Follow an edit or a deletion. Neither affects a run that has already seen the request."""
    if ctx.inbox_message.kind == "delete":
        await _withdraw_and_erase(ctx)
        return
    message, context = ctx.message, None
    if attachments.has_paste(message) and (lane := ctx.found_lane):
        # Whether a paste is the request or only goes with it depends on the text.
        composed, _ = await attachments.compose(ctx.app, lane, message, text)
        text, context = composed.text, composed.context
    async with ctx.mark_handled() as tx:
        task = await tx.tasks.for_message(message.place, message.id)
        if task is None or not _is_unseen(task):
            return
        text = _slashed(text) if task.request.is_slash_command else text
        if text.strip() and text != task.request.text:
            request = replace(task.request, text=text)
            request = request if context is None else replace(request, context=context)
            await tx.tasks.update(task, request=request)
            await tx.events.add(RequestEdited(digest(text)), task)
            await tx.outbox.add(task.place, SimpleReply("updated"))


async def _withdraw_and_erase(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        for task in filter(_is_unseen, await MessageTasks(tx).of(ctx.message.id)):
            await tasks.stop(tx, task)
            await tx.outbox.add(task.place, SimpleReply("withdrawn"))
        await erasure.erase(ctx.app, tx, ctx.message.id)


def _is_unseen(task: Task) -> bool:
    return not (task.state.finished or task.sent or task.reply)
