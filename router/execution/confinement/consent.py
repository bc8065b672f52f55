"""Says whether an iteration's commands run confined, and asks the user once where they cannot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum

from relay.runs import Mode
from router.execution.confinement.notices import UnconfinedAsked, UnconfinedNote
from router.model.messages import Press
from router.model.notices import Misused, Notice, SimpleReply
from router.model.records import Lane
from router.model.settings import Settings
from router.runtime.command import MessageContext
from router.runtime.context import AppContext
from router.runtime.subcommands import Subcommands
from router.store.agenda.cards import OpenCard, OpenCards
from router.store.database import Transaction
from router.store.signals import NEVER

_SUBCOMMANDS = Subcommands(
    alone=("", "allow", "refuse"),
    synonyms={"yes": "allow", "允许": "allow", "no": "refuse", "拒绝": "refuse"},
)


class Confinement(Enum):
    """How a command of a worktree may run. The values of the user's answers are stored."""

    UNDECIDED = 0  # there is no sandbox, and the user has not answered
    UNCONFINED = 1
    REFUSED = 2
    CONFINED = 3

    @property
    def may_run(self) -> bool:
        return self in (Confinement.CONFINED, Confinement.UNCONFINED)

    @property
    def is_confined(self) -> bool:
        """The `confined` argument of a `Host` method. Only the user's consent makes it false."""
        return self is not Confinement.UNCONFINED


def is_waived(settings: Settings, lane: Lane) -> bool:
    """Whether the user's settings say that nothing in this lane needs confining."""
    is_unrestricted = settings.permission_mode(lane.project) == Mode.UNRESTRICTED
    return is_unrestricted or settings.claude.sandbox == "off"


async def confinement_of(app: AppContext, lane: Lane, *, wait: bool = True) -> Confinement:
    """How the lane's commands may run now. It asks the host, so call it outside a transaction."""
    if is_waived(app.settings, lane):
        return Confinement.UNCONFINED
    if (await app.host_of(lane.project, wait=wait).sandbox_status()).works:
        return Confinement.CONFINED
    async with app.store.transaction() as tx:
        return await _answer(tx, lane)


async def ask_confinement(
    app: AppContext,
    lane: Lane,
    place: int,
    user: int,
    *,
    also: Sequence[str] = (),
    until: float = NEVER,
    wait: bool = True,
) -> Confinement:
    """Like `confinement_of`, but if it is undecided, ask and wait for the answer `until` then.

    The card lists the project's commands and those in `also`. An iteration gets one card.
    """

    async def is_decided() -> bool:
        async with app.store.transaction() as tx:
            return await _answer(tx, lane) is not Confinement.UNDECIDED

    if (found := await confinement_of(app, lane, wait=wait)) is not Confinement.UNDECIDED:
        return found
    project = app.settings.project(lane.project)
    named = (project.setup, project.load_check, project.smoke_check, project.dev, *also)
    status = await app.host_of(lane.project, wait=wait).sandbox_status()
    commands = tuple(dict.fromkeys(filter(None, named)))
    async with app.store.transaction() as tx:
        if not await tx.outbox.by_edit_key(_key(lane)):
            card = UnconfinedAsked(lane.id, commands, status.reason, status.command)
            await tx.outbox.add(place, card, user, _key(lane))
            await OpenCards(tx).put(OpenCard(_key(lane), "unconfined", lane.id, place, tx.now))
        elif await _answer(tx, lane) is Confinement.UNDECIDED:
            await tx.outbox.add(place, UnconfinedNote("undecided"))
    await app.store.changed.until(is_decided, until)
    return await confinement_of(app, lane, wait=wait)


async def on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        if (lane := await tx.lanes.find(press.action.ref)) is None:
            return SimpleReply("too_late")
        if await _answer(tx, lane) is not Confinement.UNDECIDED:
            return SimpleReply("answered_already")
        await _record(tx, lane, allowed=press.action.verb == "run_unconfined")
    return None


async def on_command(ctx: MessageContext) -> None:
    """`!unconfined`: show the answer for this iteration, or give or change it."""
    if (subcommand := _SUBCOMMANDS.parse(ctx.argument)) is None:
        await ctx.reply(Misused("unconfined"))
    elif is_waived(ctx.app.settings, ctx.lane):
        await ctx.reply(UnconfinedNote("off"))
    elif await confinement_of(ctx.app, ctx.lane, wait=False) is Confinement.CONFINED:
        await ctx.reply(UnconfinedNote("confined"))
    else:
        async with ctx.mark_handled() as tx:
            if subcommand.verb:
                await _record(tx, ctx.lane, allowed=subcommand.verb == "allow")
            await tx.outbox.add(ctx.message.place, _NOTES[await _answer(tx, ctx.lane)])


_NOTES = {
    Confinement.UNDECIDED: UnconfinedNote("undecided"),
    Confinement.UNCONFINED: UnconfinedNote("allowed"),
    Confinement.REFUSED: UnconfinedNote("refused"),
}


async def _answer(tx: Transaction, lane: Lane) -> Confinement:
    return Confinement(int(await tx.marks.get(_key(lane))))


async def _record(tx: Transaction, lane: Lane, *, allowed: bool) -> None:
    answer = Confinement.UNCONFINED if allowed else Confinement.REFUSED
    await tx.marks.set(_key(lane), answer.value)
    await OpenCards(tx).delete(_key(lane))
    card = await tx.outbox.by_edit_key(_key(lane))
    if card and isinstance(card.notice, UnconfinedAsked):
        closed = replace(card.notice, why="allowed" if allowed else "refused")
        await tx.outbox.revise(_key(lane), closed)


def _key(lane: Lane) -> str:
    return f"unconfined:{lane.id}:{lane.name}"
