"""`!directives` and `!mental` on the user's own bank. Nothing else ever writes to it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from hashlib import sha256

from router.api import MessageContext, Notice, Subcommands, grammar
from router.features.memory.backend import MAX_MODEL, BackendDownError
from router.features.memory.commands import MAX_TEXT, split_global
from router.features.memory.hindsight.client import BankWriter, within
from router.features.memory.hindsight.notices import BankEntry, BankFailed, BankListed, BankNote
from router.features.memory.notices import MemoryNote

LIMIT = 10  # seconds; later messages in the same place wait for a command
MAX_NAME = 60  # characters
_DIRECTIVES = Subcommands(alone=("",), with_text=("add",), with_name=("on", "off"))
_MENTAL = Subcommands(alone=("",), with_text=("add",), with_name=("show", "refresh"))


@dataclass(frozen=True)
class BankCommand:
    """Adds `bank …` to a command, and the bank's entries to its list."""

    usual: Callable[[MessageContext], Awaitable[None]]
    on_bank: Callable[[BankWriter, str], Awaitable[Notice]]
    bank: BankWriter

    async def __call__(self, ctx: MessageContext) -> None:
        if (rest := grammar.after("bank", ctx.argument)) is not None:
            await ctx.reply(await self._answer(ctx.app.mask(rest)))
            return
        await self.usual(ctx)
        if not ctx.argument.strip():
            listing = await self._answer("")
            async with ctx.app.store.transaction() as tx:
                await tx.outbox.add(ctx.message.place, listing)

    async def _answer(self, argument: str) -> Notice:
        if len(argument) > MAX_TEXT:
            return MemoryNote("too_long", str(MAX_TEXT))
        try:
            with within(LIMIT):
                await self.bank.size()
                return await self.on_bank(self.bank, argument.strip())
        except BackendDownError as error:
            return BankFailed(self.bank.id, error.problem)


async def directives(bank: BankWriter, argument: str) -> Notice:
    if (subcommand := _DIRECTIVES.parse(argument)) is None:
        return BankNote("usage", bank.id)
    verb = subcommand.verb
    operand, _ = split_global(subcommand.operand)  # the bank's are for every project anyway
    if verb and not operand:
        return BankNote("usage", bank.id)
    known = {_handle(directive.id): directive for directive in await bank.directives()}
    if verb == "add":
        # After a crash the message is handled again, and must not add a second one.
        if all(directive.content != operand for directive in known.values()):
            await bank.add_directive(operand[:MAX_NAME], operand)
    elif verb:
        if operand not in known:
            return BankNote("unknown", bank.id)
        await bank.switch_directive(known[operand].id, verb == "on")
    listed = await bank.directives() if verb else known.values()
    entries = (BankEntry(_handle(d.id), d.content[:MAX_TEXT], active=d.is_active) for d in listed)
    return BankListed("directives", bank.id, tuple(entries))


async def mental(bank: BankWriter, argument: str) -> Notice:
    if (subcommand := _MENTAL.parse(argument)) is None:
        return BankNote("usage", bank.id)
    verb, operand = subcommand.verb, subcommand.operand
    known = {_handle(model.id): model for model in await bank.models()}
    if not verb:
        entries = (BankEntry(handle, model.name[:MAX_TEXT]) for handle, model in known.items())
        return BankListed("mental", bank.id, tuple(entries))
    if verb == "add":
        if same := next((m for m in known.values() if m.source_query == operand), None):
            operand, verb = _handle(same.id), "show"
        else:
            await bank.add_model(operand)
            return BankNote("writing", bank.id)
    if (model := known.get(operand)) is None:
        return BankNote("unknown", bank.id)
    if verb == "refresh":
        await bank.refresh_model(model.id)
        return BankNote("writing", bank.id)
    text = model.content or ""
    shown = text if len(text) <= MAX_MODEL else text[: MAX_MODEL - 1] + "…"
    return BankListed("mental", bank.id, (BankEntry(operand, model.name[:MAX_TEXT], shown),))


def _handle(server_id: str) -> str:
    """Short enough to type, and unlike a position in the list it never comes to mean another."""
    return sha256(server_id.encode()).hexdigest()[:6]
