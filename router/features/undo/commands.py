"""`!undo` and `!redo`: choose the turn, check that it is safe, and store the request."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from router.api import Button, Command, MessageContext, Notice, Turn, Turns, command_button, grammar
from router.features.undo import restoring
from router.features.undo.notices import ChangedSince, Direction, UndoRefused

# The user gives a turn's number, as `!diff turn` shows it. A button gives its task's id.
_ARGUMENT = re.compile(
    r"(#(?P<task>[0-9]{1,15})|(turn ?)?(?P<number>[0-9]{1,9}))?"
    r" ?(?P<confirmed>confirm|确认)?[.。!]?"
)


async def _is_meant(ctx: MessageContext) -> bool:
    """Whether it is the command. The Chinese words followed by a sentence are a request."""
    is_bang = grammar.fold(ctx.message.text.removeprefix(ctx.message.mention)).startswith("!")
    return is_bang or bool(_ARGUMENT.fullmatch(grammar.fold(ctx.argument)))


async def _handle(direction: Direction, ctx: MessageContext) -> None:
    if not (given := _ARGUMENT.fullmatch(grammar.fold(ctx.argument))):
        await ctx.reply(UndoRefused("usage"))
    elif not ctx.lane.workspace.branch:
        await ctx.reply(UndoRefused("in_place"))
    elif await _is_busy(ctx):  # a run holds the lock
        await ctx.reply(UndoRefused("busy"))
    else:
        async with ctx.app.worktrees.lock(ctx.lane.id):
            await restoring.finish(ctx.app, ctx.lane)
            found: Turn | Notice = await _choose(ctx, direction, given)
            if isinstance(found, Turn) and found.changed_files:
                found = await _checkpoint_if_safe(ctx, direction, found, bool(given["confirmed"]))
            if isinstance(found, Turn):
                await _begin(ctx, direction, found)
            else:
                await ctx.reply(found)


async def _is_busy(ctx: MessageContext) -> bool:
    async with ctx.app.store.transaction() as tx:
        doing = [await work.doing(tx, ctx.lane.id) for work in ctx.app.background_work]
        return any(doing) or bool(await tx.tasks.count(ctx.lane.id))


async def _choose(
    ctx: MessageContext, direction: Direction, given: re.Match[str]
) -> Turn | UndoRefused:
    """The turn that was named, or else the next one in this direction."""
    if await _is_busy(ctx):
        return UndoRefused("busy")
    async with ctx.app.store.transaction() as tx:
        turns = Turns(tx)
        latest = await turns.latest(ctx.lane.id)
        latest_id = latest.id if latest else 0
        if given["task"]:
            turn = await turns.find(int(given["task"]))
        elif given["number"]:
            numbered = dict(enumerate(await turns.numbered(ctx.lane.id), 1))
            if (turn := numbered.get(int(given["number"]))) is None:
                return UndoRefused("no_such_turn")
        elif direction == "undo":
            turn = latest
        else:
            turn = await turns.undone_after(ctx.lane.id, latest_id)
    if turn is None or turn.lane != ctx.lane.id:
        return UndoRefused("nothing_to_undo" if direction == "undo" else "nothing_to_redo")
    if direction == "undo":
        if turn.state == "undone":
            return UndoRefused("already_undone", turn.id)
        return turn if turn.id == latest_id else UndoRefused("not_latest", latest_id)
    if turn.state != "undone":
        return UndoRefused("not_undone")
    return turn if turn.parent == latest_id else UndoRefused("moved_on")


async def _checkpoint_if_safe(
    ctx: MessageContext, direction: Direction, turn: Turn, is_confirmed: bool
) -> Turn | UndoRefused | ChangedSince:
    """Check that the files may be restored, and give the turn a checkpoint of them as they are."""
    lane, is_undo = ctx.lane, direction == "undo"
    workspace, host = lane.workspace, ctx.app.host_of(lane.project, wait=False)
    expected, target = (turn.after, turn.before) if is_undo else (turn.before, turn.after)
    if target is None:
        return UndoRefused("no_checkpoint", detail=turn.failure)
    if turn.base != workspace.base:
        return UndoRefused("rebased")
    if is_undo and lane.merged:
        return UndoRefused("merged")
    await host.open_workspace(workspace)
    if published := await host.repo.published(workspace, target, (turn.after or target).base):
        return UndoRefused("merged" if published == "merged" else "pushed")
    if turn.is_half_restored:  # the whole state was kept the first time
        return turn
    present = await host.repo.checkpoint(workspace, "", target.files)
    if is_confirmed or (expected and expected.is_same_work(present)):
        return replace(turn, after=present) if is_undo else replace(turn, before=present)
    names = await host.repo.changed(workspace.project, (expected or target).files, present.files)
    why = direction if expected else "unknown"
    return ChangedSince(why, turn.id, names[: restoring.MOST_LISTED], len(names))


async def _begin(ctx: MessageContext, direction: Direction, turn: Turn) -> None:
    """Store the request. The worker carries it out, now or after a restart."""
    async with ctx.mark_handled() as tx:
        await Turns(tx).put(replace(turn, state="undoing" if direction == "undo" else "redoing"))


def _command(direction: Direction, chinese: str) -> Command:
    words, handle = (chinese, f"!{direction}"), partial(_handle, direction)
    return Command(direction, words, handle, takes="text", needs="iteration", claims=_is_meant)


COMMANDS = (_command("undo", "撤销本轮"), _command("redo", "恢复本轮"))
BUTTONS: dict[str, Button] = {
    **dict.fromkeys(("undo_turn", "undo_earlier", "undo_latest"), command_button("!undo #{ref}")),
    **dict.fromkeys(("redo_turn", "redo_later"), command_button("!redo #{ref}")),
    "stop_first": command_button("stop"),
    "undo_anyway": command_button("!undo #{ref} confirm"),
    "redo_anyway": command_button("!redo #{ref} confirm"),
}
