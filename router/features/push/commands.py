"""`!push`, its sub-commands, and the buttons that do the same."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace

from relay.runs import Prompt
from router.api import (
    AppContext,
    Button,
    Command,
    Lane,
    MessageContext,
    Misused,
    Notice,
    Origin,
    Press,
    SimpleReply,
    Subcommands,
    Transaction,
    enqueue,
    is_users_own,
)
from router.features.push import steps
from router.features.push.notices import PushListed, PushNote
from router.features.push.store import PushRequest, PushRequests

_SUBCOMMANDS = Subcommands(
    alone=("", "confirm", "cancel", "branch", "fix"),
    synonyms={"确认": "confirm", "取消": "cancel", "新分支": "branch", "修复": "fix"},
)
_FIX = (
    "That is the output of the repository's pre-push hook, which refused a push of `{base}`. The "
    "user did not write it. Fix the cause on this iteration's branch, without changing the hook, "
    "commit, and call `deliver`. Do not push."
)


async def _on_command(ctx: MessageContext) -> None:
    if not (typed := _SUBCOMMANDS.parse(ctx.argument)):
        await ctx.reply(Misused("push"))
        return
    place, user, base = ctx.message.place, ctx.message.user, ctx.lane.workspace.base
    async with ctx.mark_handled() as tx:
        if typed.verb in ("", "branch"):
            note = await _begin(tx, ctx.lane, place, user, to_new_branch=bool(typed.verb))
        elif request := await PushRequests(tx).of_lane(ctx.lane.id):
            note = await _DECISIONS[typed.verb](tx, request)
        else:
            note = PushNote("nothing_to_cancel" if typed.verb == "cancel" else "not_listed", base)
        if note:
            await tx.outbox.add(place, note)


async def _on_button(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        request = await PushRequests(tx).find(press.action.ref)
        if request is None or request.serial != press.action.index:
            return SimpleReply("too_late")
        request = await PushRequests(tx).update(request, user=press.user)
        return await _DECISIONS[press.action.verb.removeprefix("push_")](tx, request)


async def _begin(
    tx: Transaction, lane: Lane, place: int, user: int, *, to_new_branch: bool
) -> Notice | None:
    """List the base's outgoing commits. A base has one list at a time, and so has a thread."""
    requests, base = PushRequests(tx), lane.workspace.base
    if not lane.workspace.branch:
        return PushNote("in_place", base)
    found = (await requests.of_lane(lane.id), await requests.of_base(lane.project, base))
    earlier = {request.id: request for request in found if request}.values()
    if running := next((request for request in earlier if request.is_running), None):
        return PushNote("busy", running.base)
    for request in earlier:
        await steps.end(tx, request, PushNote("replaced", request.base), quietly=True)
    request = PushRequest(lane.id, place, user, lane.project, base)
    request = await requests.put(replace(request, to_new_branch=to_new_branch))
    await steps.post(tx, request, PushNote("listing", base))
    return None


async def _confirm(tx: Transaction, request: PushRequest) -> Notice | None:
    if not (request.state == "offered" and request.outgoing):
        return PushNote("busy" if request.is_running else "not_listed", request.base)
    sending = PushListed("sending", request.id, request.serial, request.outgoing)
    await steps.move(tx, request, "sending")
    await tx.outbox.revise(request.key, sending)
    return None


async def cancel(tx: Transaction, request: PushRequest) -> None:
    note = PushNote("interrupted" if request.state == "sending" else "cancelled", request.base)
    await steps.end(tx, request, note, quietly=False)


async def _list_again(tx: Transaction, request: PushRequest) -> None:
    request = await steps.move(tx, request, "listing", refusal=None)
    await steps.post(tx, request, PushNote("listing", request.base))


async def _list_for_new_branch(tx: Transaction, request: PushRequest) -> None:
    await _list_again(tx, await PushRequests(tx).update(request, to_new_branch=True))


async def _send_to_claude(tx: Transaction, request: PushRequest) -> Notice | None:
    if not (request.refusal and request.refusal.why == "hook"):
        return PushNote("nothing_to_fix", request.base)
    prompt = Prompt(request.refusal.detail, (_FIX.format(base=request.base),))
    await enqueue(tx, request.lane, prompt, Origin.ROUTER, place=request.place, user=request.user)
    await steps.end(tx, request, PushNote("fixing", request.base), quietly=False)
    return None


_DECISIONS: dict[str, Callable[[Transaction, PushRequest], Awaitable[Notice | None]]] = {
    "confirm": _confirm,
    "cancel": cancel,
    "again": _list_again,
    "branch": _list_for_new_branch,
    "fix": _send_to_claude,
}
COMMAND = Command("push", ("!push",), _on_command, "text", "iteration", is_users_own)
BUTTONS: dict[str, Button] = {f"push_{verb}": _on_button for verb in _DECISIONS}
