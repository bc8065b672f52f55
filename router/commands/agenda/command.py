"""The `inbox` command: shows the agenda, or puts a task first."""

from __future__ import annotations

from router.commands.agenda.notices import AgendaShown, PutFirst
from router.commands.agenda.query import current_agenda
from router.model.agenda import AgendaRow
from router.model.messages import Press
from router.model.notices import Notice
from router.model.records import TaskState
from router.runtime.command import Command, MessageContext
from router.runtime.context import AppContext
from router.runtime.subcommands import Subcommands
from router.store.database import Transaction

WAITING_LISTED, WORKING_LISTED = 25, 20

_SUBCOMMANDS = Subcommands(
    alone=("",), with_number=("first",), synonyms={"优先": "first", "優先": "first"}
)


async def _is_meant(ctx: MessageContext) -> bool:
    """`待办列表加个筛选` and `inbox is slow` are requests."""
    return _SUBCOMMANDS.parse(ctx.argument) is not None


async def _on_command(ctx: MessageContext) -> None:
    subcommand = _SUBCOMMANDS.parse(ctx.argument)
    if subcommand and subcommand.verb:
        async with ctx.mark_handled() as tx:
            await tx.outbox.add(ctx.message.place, await _put_first(tx, subcommand.number))
    else:
        await ctx.reply(await _shown_in(ctx.app, ctx.message.channel))


async def on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        return await _put_first(tx, press.action.ref)


async def _shown_in(app: AppContext, here: int) -> AgendaShown:
    """The agenda, naming only what is in channels that everyone here can read."""
    agenda = await current_agenda(app)
    others = {row.channel for row in (*agenda.waiting, *agenda.working) if row.channel} - {here}
    readable = {None, here, *(await app.surface.readable_from(here, others) if others else ())}

    def shown(rows: tuple[AgendaRow, ...]) -> tuple[AgendaRow, ...]:
        return tuple(row for row in rows if row.channel in readable)

    waiting, working = shown(agenda.waiting), shown(agenda.working)
    return AgendaShown(
        waiting[:WAITING_LISTED],
        working[:WORKING_LISTED],
        more_waiting=len(waiting[WAITING_LISTED:]),
        more_working=len(working[WORKING_LISTED:]),
        hidden_waiting=len(agenda.waiting) - len(waiting),
        hidden_working=len(agenda.working) - len(working),
    )


async def _put_first(tx: Transaction, number: int) -> PutFirst:
    """Give a lane's next task the next free slot. It interrupts nothing that is running."""
    heads = await tx.tasks.queue_heads()
    for task in heads:
        if task.id == number and task.state in (TaskState.QUEUED, TaskState.PARKED):
            await tx.tasks.update(task, priority=max(head.priority for head in heads) + 1)
            return PutFirst("done", number)
    return PutFirst("not_waiting", number)


COMMAND = Command(
    "inbox", ("待办", "待辦", "inbox"), _on_command, "text", "nothing", _is_meant, everyday=True
)
