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
    notices,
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
    lane, place = ctx.lane, ctx.message.place
    if lane.state == "abandoned":
        await ctx.reply(notices.StillAbandoned(lane.id, lane.name))
        return
    if not (base := await _base_of(ctx.app, lane)):
        await ctx.reply(PushNote("no_branch" if lane.is_chat else "in_place", base))
        return
    async with ctx.mark_handled() as tx:
        if typed.verb in ("", "branch"):
            new = PushRequest(lane.id, place, ctx.message.user, lane.project, base)
            note = await _begin(tx, replace(new, to_new_branch=typed.verb == "branch"))
        elif request := await PushRequests(tx).of_lane(lane.id):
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


async def _base_of(app: AppContext, lane: Lane) -> str:
    """An iteration's base, or in a channel the one that a new iteration would get. May be empty."""
    if not lane.is_chat:
        return lane.workspace.base if lane.workspace.branch else ""
    info = await app.host_of(lane.project, wait=False).project_info(lane.workspace.project)
    base = app.settings.project(lane.project).base or info.base
    return base if base in info.branches else ""


async def _begin(tx: Transaction, new: PushRequest) -> Notice | None:
    """List the base's outgoing commits. A base has one list at a time, and so has a thread."""
    requests = PushRequests(tx)
    found = (await requests.of_lane(new.lane), await requests.of_base(new.project, new.base))
    earlier = {request.id: request for request in found if request}.values()
    if running := next((request for request in earlier if request.is_running), None):
        return PushNote("busy", running.base)
    for request in earlier:
        await steps.end(tx, request, PushNote("replaced", request.base), quietly=True)
    await steps.post(tx, await requests.put(new), PushNote("listing", new.base))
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
    if (await tx.lanes.get(request.lane)).is_chat:
        return PushNote("fix_in_thread", request.base)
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
COMMAND = Command("push", ("!push",), _on_command, "text", claims=is_users_own, starts_work=True)
BUTTONS: dict[str, Button] = {f"push_{verb}": _on_button for verb in _DECISIONS}
