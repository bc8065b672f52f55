"""The `!grants` command, which lists a project's lasting grants and takes one back."""

from __future__ import annotations

from router.execution.permissions.grants import Grant
from router.execution.permissions.notices import GrantList, GrantRevoked, GrantRow, GrantUnknown
from router.execution.permissions.store import Grants
from router.model.messages import Press
from router.model.notices import Misused, Notice
from router.runtime.command import MessageContext
from router.runtime.context import AppContext
from router.runtime.subcommands import Subcommands
from router.store.database import Transaction

_SUBCOMMANDS = Subcommands(
    alone=("", "list"),
    with_number=("remove",),
    synonyms={"列出": "list"} | dict.fromkeys(("revoke", "收回", "删除", "刪除"), "remove"),
)


async def on_command(ctx: MessageContext) -> None:
    subcommand = _SUBCOMMANDS.parse(ctx.argument)
    async with ctx.mark_handled() as tx:
        grants = {grant.id: grant for grant in await Grants(tx).of_project(ctx.project)}
        notice: Notice = GrantList(tuple(map(_row, grants.values())))
        if subcommand is None:
            notice = Misused("grants")
        elif subcommand.verb == "remove":
            grant = grants.get(subcommand.number)
            notice = await _revoke(tx, grant) if grant else GrantUnknown(subcommand.number)
        await tx.outbox.add(ctx.message.place, notice)


async def on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        if (grant := await Grants(tx).find(press.action.ref)) is None:
            return GrantUnknown(press.action.ref)
        await tx.outbox.add(press.place, await _revoke(tx, grant))
    return None


async def _revoke(tx: Transaction, grant: Grant) -> Notice:
    await Grants(tx).delete(grant.id)
    return GrantRevoked(_row(grant))


def _row(grant: Grant) -> GrantRow:
    if grant.session:
        return GrantRow(grant.id, grant.kind, grant.value, "session")
    return GrantRow(grant.id, grant.kind, grant.value, "project" if grant.project else "everywhere")
