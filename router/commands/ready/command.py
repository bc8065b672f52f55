"""The `!setup` command: shows or accepts proposed settings, and retries or skips `setup`."""

from __future__ import annotations

from router.commands.ready import offers
from router.commands.ready.notices import NothingToOffer, OfferNote
from router.commands.ready.store import SettingsOffer, SettingsOffers
from router.configuration.notices import SettingRefused
from router.execution.setup import recovery
from router.model.notices import Misused, SimpleReply
from router.runtime.command import MessageContext
from router.runtime.subcommands import Subcommands

_SUBCOMMANDS = Subcommands(
    alone=("", "accept", "retry", "skip"),
    synonyms={"接受": "accept", "采用": "accept", "重试": "retry", "跳过": "skip"},
)


async def on_command(ctx: MessageContext) -> None:
    if (subcommand := _SUBCOMMANDS.parse(ctx.argument)) is None:
        await ctx.reply(Misused("setup"))
    elif not subcommand.verb:
        await _show(ctx)
    elif subcommand.verb == "accept":
        await _accept(ctx)
    elif ctx.found_lane is None or ctx.lane.is_chat:
        await ctx.reply(SimpleReply("thread_only"))
    else:
        proceed = recovery.retry if subcommand.verb == "retry" else recovery.skip
        async with ctx.mark_handled() as tx:
            await proceed(ctx.app, tx, ctx.lane, ctx.message.place, ctx.message.user)


async def _show(ctx: MessageContext) -> None:
    path = ctx.binding.path if ctx.binding and not ctx.found_lane else ctx.lane.workspace.project
    suggested = await offers.suggest(ctx.app, ctx.project, path)
    async with ctx.mark_handled() as tx:
        await offers.show(tx, SettingsOffer(ctx.project, path, ctx.message.place), suggested)
        if not suggested.values:
            notice = NothingToOffer(suggested.missing, suggested.unreadable)
            await tx.outbox.add(ctx.message.place, notice)


async def _accept(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        if ctx.inbox_message.confirmed:  # from a backlog or a restore: the card may be a newer one
            await tx.outbox.add(ctx.message.place, SettingRefused("replayed", "setup"))
        elif cards := await SettingsOffers(tx).open(ctx.project):
            if await offers.accept(ctx.app, tx, cards[-1], ctx.message.place):
                await tx.outbox.add(ctx.message.place, OfferNote("accepted"))
        else:
            await tx.outbox.add(ctx.message.place, OfferNote("none_open"))
