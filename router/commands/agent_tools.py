"""The core's tools for the agent: moving a chat request into an iteration, and sending a file."""

from __future__ import annotations

import base64
from dataclasses import replace
from pathlib import PurePath

from pydantic import BaseModel, Field

from relay.host import TooLargeError
from router.execution import prompts
from router.model.events import QuestionAnswered, RequestSent, ResultGiven
from router.model.messages import Press, Quote
from router.model.notices import FileRefused, FileSent, Notice, OpenThread, SimpleReply
from router.model.records import Lane, Origin, Task
from router.runtime import env_secrets
from router.runtime.context import AppContext
from router.runtime.feature import AgentTool, ToolError
from router.store.database import Transaction
from router.store.events import DELETED


class Title(BaseModel):
    title: str = Field(description="A few words in the user's language, such as 登录重构")


class OutgoingFile(BaseModel):
    path: str = Field(description="Inside the working directory")
    caption: str = Field(default="", max_length=1000)


async def _start_iteration(app: AppContext, _lane: Lane, task: Task, arguments: Title) -> str:
    if task.origin is not Origin.MESSAGE:  # there is no message to open a thread on
        raise ToolError(
            "A scheduled request cannot open an iteration. Do what can be done here, "
            "and tell the user to schedule it in an iteration's thread."
        )
    if task.request.text == DELETED:
        raise ToolError("The user has deleted this request, so no iteration can be opened on it.")
    async with app.store.transaction() as tx:
        await _promote(app, tx, task, arguments.title)
    return "The request goes on in a thread of its own. End your turn now, with one word."


async def on_promote(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        task = await tx.tasks.find(press.action.ref)
        binding = await tx.bindings.find(press.place)  # it may be to another project by now
        if not (task and binding and binding.chat == task.lane):
            return SimpleReply("too_late")
        if task.request.text == DELETED:
            return SimpleReply("too_late")
        if await tx.inbox.original(task.message, task.message):  # already in its thread
            return SimpleReply("too_late")
        await _promote(app, tx, task, app.mask(task.request.text).strip().partition("\n")[0][:30])
    return None


async def _promote(app: AppContext, tx: Transaction, task: Task, title: str) -> None:
    received = await tx.inbox.original(task.place, task.message)
    assert received and received.message
    # The iteration has a session of its own, which has not heard what was said in the chat.
    said = await tx.events.for_model(task.lane, (RequestSent, QuestionAnswered, ResultGiven), 6)
    recap = "\n\n".join(
        prompts.recap_item(event)
        for event in said
        if not (event.task == task.id and isinstance(event.event, RequestSent))
    )
    quotes = (*received.message.quotes, *([Quote("chat", "bot", recap)] if recap else []))
    await tx.tasks.update(task, promoted=True)
    title = " ".join(app.mask(title).split())[:80] or "iteration"
    await tx.outbox.add(task.place, OpenThread(replace(received.message, quotes=quotes), title))


async def _send_file(app: AppContext, lane: Lane, task: Task, file: OutgoingFile) -> str:
    await post_file(app, lane, task.place, file.path, file.caption)
    return "Sent."


async def post_file(app: AppContext, lane: Lane, place: int, path: str, caption: str = "") -> None:
    await env_secrets.learn_secrets(app, lane.project, lane.workspace)
    megabytes = app.surface.max_file // 2**20
    try:
        data = await app.host_of(lane.project).get_file(lane.workspace, path, app.surface.max_file)
    except TooLargeError as error:
        async with app.store.transaction() as tx:
            await tx.outbox.add(place, FileRefused("too_large_to_send", str(error), megabytes))
        raise ToolError(f"Over {megabytes} MB. The user has been told where it is.") from error
    async with app.store.transaction() as tx:
        notice = FileSent(PurePath(path).name, base64.b64encode(data).decode(), caption)
        await tx.outbox.add(place, notice)


START_ITERATION = AgentTool(
    "start_iteration",
    "Open an iteration for the user's current request, because it needs changes or commands. "
    "The request is passed on to it unchanged.",
    Title,
    _start_iteration,
    offered=lambda lane: lane.is_chat,
)
SEND_FILE = AgentTool(
    "send_file",
    "Post a file, such as a screenshot or a report, to the user's chat.",
    OutgoingFile,
    _send_file,
    offered=lambda lane: not lane.is_chat,
)
