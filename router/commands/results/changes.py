"""`!diff`: the changes of the iteration or of one turn, as a list or a file at a time."""

from __future__ import annotations

import re
from dataclasses import dataclass

from relay import patches
from router.commands.results.notices import DiffShown, FileDiffShown, NoSuchChange
from router.execution.turns.store import Turns
from router.model import grammar
from router.model.messages import Press
from router.model.notices import Misused, Notice, SimpleReply
from router.runtime import env_secrets
from router.runtime.command import MessageContext
from router.runtime.command_buttons import run_command
from router.runtime.context import AppContext

VERBS = ("all_changes", "turn_changes", "first_file", "next_file", "show_file")
MENU_SIZE = 25
_ARGUMENT = re.compile(r"(?P<of_turn>(turn|本轮) ?(?P<turn>\d{1,9})?)?( ?(?P<file>\d{1,9}))?")


@dataclass(frozen=True)
class _Wanted:
    of_turn: bool
    turn: int | None  # None for the last
    file: int | None  # None for the list


async def on_command(ctx: MessageContext) -> None:
    wanted = _parse(ctx.argument)
    await ctx.reply(await _look_up(ctx, wanted) if wanted else Misused("diff"))


async def on_press(app: AppContext, press: Press) -> None:
    async with app.store.transaction() as tx:
        await run_command(tx, press, typed(press.action.ref, press.action.index))


def typed(turn: int, file: int = 0) -> str:
    """The command for a turn and a file. Either is 0 for all of them."""
    return "!diff" + (f" turn {turn}" if turn else "") + (f" {file}" if file else "")


def _parse(argument: str) -> _Wanted | None:
    if not (found := _ARGUMENT.fullmatch(grammar.fold(argument))):
        return None
    turn, file = (int(found[name]) if found[name] else None for name in ("turn", "file"))
    return _Wanted(bool(found["of_turn"]), turn, file)


async def _look_up(ctx: MessageContext, wanted: _Wanted) -> Notice:
    app, lane = ctx.app, ctx.lane
    async with app.store.transaction() as tx:
        turns = await Turns(tx).numbered(lane.id)
    last = max((n for n, turn in enumerate(turns, 1) if turn.state == "standing"), default=0)
    number, trees = 0, None
    if wanted.of_turn:
        number = last if wanted.turn is None else wanted.turn
        if not 1 <= number <= len(turns):
            return NoSuchChange("turn" if number and turns else "no_turns", len(turns))
        trees = turns[number - 1].trees
    host = app.host_of(lane.project)
    await host.open_workspace(lane.workspace)
    found = await host.diff(lane.workspace, trees)
    await env_secrets.learn_secrets(app, lane.project, lane.workspace)
    if found is None:
        return NoSuchChange("expired") if trees else SimpleReply("not_git")
    if not found.files:
        return SimpleReply("no_changes")
    if wanted.file is None:
        return DiffShown(found.patch, found.files, found.files_cut, number, last)
    return _one_file(found, wanted.file, number)


def _one_file(diff: patches.Diff, number: int, turn: int) -> Notice:
    count = len(diff.files)
    if not 1 <= number <= count:
        return NoSuchChange("file", count)
    first = max(0, min(number - MENU_SIZE // 2, count - MENU_SIZE))
    nearby = tuple(file.path for file in diff.files[first : first + MENU_SIZE])
    patch = patches.by_file(diff.patch)[number - 1]
    return FileDiffShown(patch, diff.files[number - 1], number, count, nearby, first + 1, turn)
