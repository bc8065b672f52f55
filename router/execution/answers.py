"""Posts what Claude writes for the user: all of it, once, and in order.

It is stored with the task as it is written, and posted when the task ends or has to wait. So a
quick task is one message, and neither a crash nor a retry loses a part.
"""

from __future__ import annotations

from relay import passages
from router.model.events import PassagePosted, ResultGiven
from router.model.notices import Answer, AnsweredAbove, ResultButtons
from router.model.records import Lane, Origin, Task
from router.store.database import Transaction

MAX_LEAD = 1000  # characters on a question's card; a longer text is posted before it


async def add(tx: Transaction, task: Task, text: str) -> None:
    """Store a passage that the agent wrote, to be posted later."""
    await tx.tasks.update(task, unposted=(*task.unposted, text), narration="")


async def post_so_far(tx: Transaction, task: Task) -> None:
    """Post the passages that have not been posted yet."""
    await _post(tx, task, await _take_unposted(tx, task))


async def post_and_forget(tx: Transaction, task: Task) -> None:
    """Post what is left and clear the stored text, for a task that ends without an answer."""
    await post_so_far(tx, task)
    await tx.tasks.update(task, posted=())


async def lead_for_question(tx: Transaction, task: Task, last_words: str) -> str:
    """The unposted text, to show above a question. If it is long, post it and return nothing."""
    text = await _take_unposted(tx, task, last_words)
    if len(text) <= MAX_LEAD:
        return text
    await _post(tx, task, text)
    return ""


async def post_before_plan(tx: Transaction, task: Task, plan: str) -> None:
    """Post the unposted text, except passages that repeat the plan, which has its own card."""
    task = await tx.tasks.get(task.id)
    others = tuple(text for text in task.unposted if not passages.repeats(plan, text))
    text = passages.joined(others, task.posted)
    await tx.tasks.update(task, unposted=(), posted=(*task.posted, *others, plan))
    await _record(tx, task, text)
    await _post(tx, task, text)


async def finish(
    tx: Transaction, lane: Lane, task: Task, final: str, result: ResultButtons | None
) -> None:
    """Post the rest of a finished task's answer, and log the whole of it."""
    task = await tx.tasks.get(task.id)
    await tx.tasks.update(task, unposted=(), posted=(), narration="")
    await tx.events.add(ResultGiven(passages.joined((*task.posted, *task.unposted, final))), task)
    pinged = None if task.is_quiet else task.user
    if task.promoted:  # it was told to end with one word, and its thread has the rest
        said = [text for text in task.unposted if passages.is_substantial(text)]
        await _post(tx, task, passages.joined(said, task.posted))
    elif (text := passages.joined((*task.unposted, final), task.posted)) or not task.posted:
        is_promotable = lane.is_chat and task.origin is Origin.MESSAGE
        answer = Answer(text, task.id if is_promotable else None, result)
        await tx.outbox.add(task.place, answer, pinged)
    else:
        await tx.outbox.add(task.place, AnsweredAbove(result), pinged)


async def _take_unposted(tx: Transaction, task: Task, last_words: str = "") -> str:
    """Mark the unposted passages as posted, and return them as one text."""
    task = await tx.tasks.get(task.id)
    new = tuple(filter(None, (*task.unposted, last_words)))
    await tx.tasks.update(task, unposted=(), posted=(*task.posted, *new), narration="")
    await _record(tx, task, text := passages.joined(new, task.posted))
    return text


async def _record(tx: Transaction, task: Task, text: str) -> None:
    if text:
        await tx.events.add(PassagePosted(text), task)


async def _post(tx: Transaction, task: Task, text: str) -> None:
    """Post without mentioning the user: the notice that follows does that."""
    if text:
        await tx.outbox.add(task.place, Answer(text))
