"""The commands that show and change settings."""

from __future__ import annotations

from router.configuration import overrides
from router.configuration.notices import OverrideList
from router.model import grammar
from router.model.notices import Misused
from router.runtime.command import MessageContext
from router.runtime.subcommands import Subcommand, Subcommands


async def on_overrides(ctx: MessageContext) -> None:
    """`!overrides` lists them, and `!overrides drop KEY` ends one."""
    subcommand = Subcommands(alone=("",), with_name=("drop",)).parse(ctx.argument)
    place = ctx.message.place
    async with ctx.mark_handled() as tx:
        current = await overrides.current(tx)
        named = [one for one in current if subcommand == Subcommand("drop", grammar.key(one.id))]
        if named:
            await overrides.drop(ctx.app, tx, named[0], place)
        elif subcommand == Subcommand(""):
            await tx.outbox.add(place, OverrideList(current))
        else:
            await tx.outbox.add(place, Misused("overrides"))
