"""Puts the agent's questions and approvals to the user, and requeues the task with the answer."""

from __future__ import annotations

from dataclasses import replace

from relay.runs import Approval, Asked, Prompt
from router.execution import approvals, prompts
from router.execution.answers import lead_for_question, post_before_plan, post_so_far
from router.execution.permissions import grants
from router.execution.permissions.store import Grants, for_task
from router.model.events import QuestionAnswered, QuestionPut
from router.model.messages import Incoming, Press
from router.model.notices import ApprovalAsked, Notice, QuestionAsked, SimpleReply
from router.model.records import Lane, Question, Task, TaskState
from router.model.verdicts import Verdict, offered_verdicts, verdict_in
from router.runtime.context import AppContext
from router.store.database import Transaction

DELIVERY_TIMEOUT = 20  # seconds


async def ask(tx: Transaction, task: Task, what: Asked | Approval) -> Question:
    """Post a question or an approval request, and make the task wait for the answer."""
    if isinstance(what, Asked):
        unanswered = (None,) * len(what.clarifications)
        question = Question(task.id, task.lane, what.clarifications, answers=unanswered)
        text = prompts.asked(what.clarifications)
        lead = await lead_for_question(tx, task, what.lead)
    else:
        question, text, lead = Question(task.id, task.lane, approval=what), what.detail, ""
        if what.is_plan:
            await post_before_plan(tx, task, what.detail)
        else:
            await post_so_far(tx, task)
    question = await tx.questions.add(question)
    task = await tx.tasks.move(task, TaskState.WAITING, grant=None, crashes=0)
    await tx.events.add(QuestionPut(text), task)
    await _show(tx, question, task.place, task.user, lead)
    return question


async def show_again(tx: Transaction, lane: Lane, place: int) -> None:
    """Post the lane's open question again, if it has one."""
    if question := await tx.questions.open_in(lane.id):
        await _show(tx, question, place, None, "")


async def withdraw(tx: Transaction, task: Task) -> None:
    """Close the task's open question without an answer."""
    if (question := await tx.questions.open_in(task.lane)) and question.task == task.id:
        await _revise(tx, await tx.questions.update(question, open=False))


async def answered_by(app: AppContext, lane: Lane, message: Incoming) -> Question | None:
    """The open question, if the user could see it when they wrote this."""
    question, shown_at = None, None

    async def is_known() -> bool:
        nonlocal question, shown_at
        async with app.store.transaction() as tx:
            question = await tx.questions.open_in(lane.id)
            sent = question and await tx.outbox.by_edit_key(_edit_key(question, 0))
        shown_at = sent.message_id if sent else None
        return sent is None or shown_at is not None

    # The question may be on the user's screen although its delivery was never confirmed to us.
    await app.store.changed.until(is_known, app.clock.now() + DELIVERY_TIMEOUT)
    return question if shown_at and message.id > shown_at else None


async def answer_in_words(
    tx: Transaction, question: Question, prompt: Prompt, message: Incoming
) -> bool:
    """Take a typed message as the answer. Returns False if a button has answered already."""
    question = await tx.questions.get(question.id)
    if not question.open:
        return False
    await tx.tasks.update(await tx.tasks.get(question.task), place=message.place, user=message.user)
    if question.approval:
        await _decide(tx, question, verdict_in(prompt.text.removeprefix(message.mention)), prompt)
        return True
    if earlier := prompts.chosen(question.clarifications, question.answers):
        prompt = replace(prompt, context=(f"Answered just before:\n{earlier}", *prompt.context))
    answers = tuple(answer or prompt.text.strip() or "📎" for answer in question.answers)
    await _close(tx, await tx.questions.update(question, answers=answers), prompt)
    return True


async def replace_answer(tx: Transaction, question: Question, old: str, new: str) -> None:
    """Replace an answer in the store, and in the question's message."""
    answers = tuple(new if answer == old else answer for answer in question.answers)
    await _revise(tx, await tx.questions.update(question, answers=answers))


async def on_choice(app: AppContext, press: Press) -> Notice | None:
    """Handle a button that answers one of the questions."""
    async with app.store.transaction() as tx:
        question, index = await tx.questions.find(press.action.ref), press.action.index
        if question is None or not question.open or question.answers[index : index + 1] != (None,):
            return _too_late(question)
        options = question.clarifications[index].options
        if any(choice >= len(options) for choice in press.choices):
            return SimpleReply("too_late")
        answer = press.text or ", ".join(options[choice].label for choice in press.choices)
        if not answer.strip():
            return SimpleReply("empty")
        answers = (*question.answers[:index], answer, *question.answers[index + 1 :])
        question = await tx.questions.update(question, answers=answers)
        if None in answers:
            await _revise(tx, question)
        else:
            has_several = len(answers) > 1
            whole = prompts.chosen(question.clarifications, answers) if has_several else answer
            await _close(tx, question, Prompt(whole))
    return None


async def on_verdict(app: AppContext, press: Press) -> Notice | None:
    """Handle a button of an approval."""
    async with app.store.transaction() as tx:
        question = await tx.questions.find(press.action.ref)
        if question is None or not (question.open and question.approval):
            return _too_late(question)
        for verdict in offered_verdicts(question.approval):
            if verdict == press.action.verb:
                await _decide(tx, question, verdict, Prompt(""))
                return None
    return SimpleReply("too_late")


def _too_late(question: Question | None) -> Notice:
    answered = question and (question.verdict or any(question.answers))
    return SimpleReply("answered_already" if answered else "too_late")


async def _decide(tx: Transaction, question: Question, verdict: Verdict, prompt: Prompt) -> None:
    assert question.approval
    task, lane = await tx.tasks.get(question.task), await tx.lanes.get(question.lane)
    given = grants.given_by(question.approval, verdict, lane.project, lane.session or "")
    if verdict != "refuse" and not given:  # so that the card claims no more than was granted
        verdict = "allow"
    decision = approvals.decide(question.approval, verdict, prompt, task.planning)
    await tx.tasks.update(task, planning=decision.planning, grant=decision.grant)
    await _close(tx, await tx.questions.update(question, verdict=decision.verdict), decision.prompt)
    for grant in given:
        await Grants(tx).add(grant)
    if given:
        await _allow_covered(tx)


async def _allow_covered(tx: Transaction) -> None:
    """Answer the open approvals of other lanes that a new grant covers."""
    for question in await tx.questions.all_open():
        granted = await for_task(tx, await tx.tasks.get(question.task))
        if question.approval and grants.cover(granted, question.approval):
            await _decide(tx, question, "allow", Prompt(""))


async def _close(tx: Transaction, question: Question, reply: Prompt) -> None:
    """Close an answered question, and requeue its task with the reply."""
    task = await tx.tasks.get(question.task)
    await tx.tasks.move(task, TaskState.QUEUED, reply=reply, sent=False)
    said = prompts.chosen(question.clarifications, question.answers)
    await tx.events.add(QuestionAnswered(said or f"{question.verdict} {reply.text}".strip()), task)
    await _revise(tx, await tx.questions.update(question, open=False))


async def _show(
    tx: Transaction, question: Question, place: int, user: int | None, lead: str
) -> None:
    notices = [_notice(question, i, lead) for i in range(len(question.clarifications) or 1)]
    for index, notice in enumerate(notices):
        await tx.outbox.add(place, notice, None if index else user, _edit_key(question, index))


async def _revise(tx: Transaction, question: Question) -> None:
    """Edit the question's messages to show its current state."""
    first = await tx.outbox.by_edit_key(_edit_key(question, 0))
    lead = first.notice.lead if first and isinstance(first.notice, QuestionAsked) else ""
    for index in range(len(question.clarifications) or 1):
        await tx.outbox.revise(_edit_key(question, index), _notice(question, index, lead))


def _notice(question: Question, index: int, lead: str) -> Notice:
    unanswered = None if question.open else ""
    if question.approval:
        return ApprovalAsked(question.id, question.approval, question.verdict or unanswered)
    item, count = question.clarifications[index], len(question.clarifications)
    answer = question.answers[index] or unanswered
    return QuestionAsked(question.id, index, count, item, "" if index else lead, answer)


def _edit_key(question: Question, index: int) -> str:
    return f"question:{question.id}:{index}"
