"""Tells the user of refs that a run has moved, and puts them back or keeps them on request."""

from __future__ import annotations

import logging
from itertools import groupby
from pathlib import PurePosixPath

from relay.host import HostError
from relay.repo import MovedRef
from router.api import (
    AppContext,
    Button,
    Command,
    Lane,
    MessageContext,
    Notice,
    OpenCard,
    OpenCards,
    Press,
    SimpleReply,
)
from router.features.git_guard.notices import RefsFailed, RefsMoved, RefsNote, RefsPutBack

log = logging.getLogger(__name__)


async def report(app: AppContext, lane: Lane) -> None:
    """Post each of the iteration's reports that the user has not had."""
    if not lane.workspace.branch:
        return
    try:
        moves = await app.host_of(lane.project, wait=False).moved_refs(lane.workspace)
    except HostError as error:
        log.warning("moved refs were not looked up: %s", error)
        return
    if not (moves := tuple(m for m in moves if m.state == "open" and _is_by(lane, m))):
        return
    async with app.store.transaction() as tx:
        task = await tx.tasks.latest(lane.id)
        for number, together in groupby(moves, lambda move: move.report):
            if task and number > await tx.marks.get(mark := f"moved_refs:{lane.id}"):
                notice = RefsMoved(lane.id, tuple(together), number)
                await tx.outbox.add(task.place, notice, task.user)
                await tx.marks.advance(mark, number)
                refs = ", ".join(move.ref for move in notice.moves)
                card_id = _card_id(lane, number)
                card = OpenCard(
                    card_id, "moved_refs", lane.id, task.place, tx.now, refs, outlasts_merge=True
                )
                await OpenCards(tx).put(card)


async def report_after_restart(app: AppContext) -> None:
    """Report what the runs that were killed with the bot had moved."""
    async with app.store.transaction() as tx:
        lanes = await tx.lanes.all_active()
    for lane in lanes:
        if not app.link_of(lane.project):  # a worker's runs outlive the bot
            await report(app, lane)


async def _decide(app: AppContext, lane: Lane, verb: str, number: int) -> Notice:
    host = app.host_of(lane.project, wait=False)
    notice: Notice
    try:
        if verb == "keep_refs":
            notice = RefsNote("kept" if await host.keep_refs(lane.workspace, number) else "none")
        else:
            results = await host.put_back_refs(lane.workspace, number)
            notice = RefsPutBack(results) if results else RefsNote("none")
        moves = await host.moved_refs(lane.workspace)
    except HostError as error:
        return RefsFailed(str(error))
    if not any(move.report == number and move.state == "open" for move in moves):
        async with app.store.transaction() as tx:
            await OpenCards(tx).delete(_card_id(lane, number))
    return notice


def _card_id(lane: Lane, report: int) -> str:
    return f"moved_refs:{lane.project}:{report}"


async def _on_button(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        lane = await tx.lanes.find(press.action.ref)
    if lane is None:
        return SimpleReply("too_late")
    notice = await _decide(app, lane, press.action.verb, press.action.index)
    async with app.store.transaction() as tx:
        await tx.outbox.add(press.place, notice)
    return None


def _command(verb: str, word: str) -> Command:
    async def handle(ctx: MessageContext) -> None:
        """Act on the iteration's latest open report, or else on one that moved its base."""
        lane = ctx.lane
        host = ctx.app.host_of(lane.project, wait=False)
        moves = [m for m in await host.moved_refs(lane.workspace) if m.state == "open"]
        base = f"refs/heads/{lane.workspace.base}"
        found = [m for m in moves if _is_by(lane, m)] or [m for m in moves if m.ref == base]
        await ctx.reply(
            await _decide(ctx.app, lane, verb, found[-1].report) if found else RefsNote("none")
        )

    return Command(verb, (word,), handle, needs="iteration")


def _is_by(lane: Lane, move: MovedRef) -> bool:
    return move.iteration == PurePosixPath(lane.workspace.root).name


COMMANDS = (_command("put_back", "!putback"), _command("keep_refs", "!keeprefs"))
BUTTONS: dict[str, Button] = dict.fromkeys(("put_back", "keep_refs"), _on_button)
