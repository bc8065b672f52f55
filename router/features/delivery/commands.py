"""Delivery's commands and buttons, and the `deliver` tool that Claude calls."""

from __future__ import annotations

from dataclasses import replace

from pydantic import BaseModel, Field

from router.api import (
    AgentTool,
    AppContext,
    Button,
    Command,
    Lane,
    MessageContext,
    Notice,
    Press,
    SimpleReply,
    Task,
    ToolError,
    Transaction,
    events,
    notices,
)
from router.features.delivery import base_branch, closing_check, pending_actions
from router.features.delivery.landing import rollback, stash
from router.features.delivery.notices import DeliveryNote
from router.features.delivery.pulls.notices import PullNote
from router.features.delivery.store import Deliveries, Delivery, Tier
from router.features.gates import api as gates
from router.features.gates.changes import Stage
from router.features.spec import api as spec_kit

KEPT_WAIVERS = 8


class Delivered(BaseModel):
    tier: Tier
    summary: str = Field(max_length=2000, description="What changed, in a sentence or two")


async def _deliver(app: AppContext, lane: Lane, task: Task, delivered: Delivered) -> str:
    delivered = app.mask(delivered)  # the merge commit quotes its summary
    async with app.store.transaction() as tx:
        await tx.events.add(events.WorkDelivered(delivered.summary, delivered.tier), task)
        if not lane.workspace.branch:
            return "Noted. Now give the user your answer."
        delivery = await Deliveries(tx).of(lane.id)
        tier = max(delivered.tier, delivery.scope.tier)
        scope = replace(delivery.scope, tier=tier, summary=delivered.summary)
        delivery = await Deliveries(tx).update(delivery, scope=scope)
        if delivered.tier != "T1":
            await _request_review(tx, delivery, task)
    # Checked here too, because a fix within the same turn costs least.
    status = await app.host_of(lane.project).repo.branch_status(lane.workspace)
    specs = await spec_kit.documents(app, lane)
    if findings := await closing_check.check(
        app.host_of(lane.project), lane, replace(scope, tier=delivered.tier), status, specs
    ):
        raise ToolError(closing_check.instructions(findings))
    return "Delivered. Now give the user your answer."


async def _request_review(tx: Transaction, delivery: Delivery, task: Task) -> None:
    if delivery.pending_action and task.id <= delivery.last_task:
        return  # the pending action is waiting for this very task
    if delivery.pending_action == "finish":
        delivery = await pending_actions.cancel(tx, delivery)
        await tx.outbox.add(task.place, DeliveryNote("overtaken"))
    asked = delivery.pending_action == "review" and delivery.asked
    await pending_actions.request(
        tx, delivery, "review", asked=asked, rounds=0, place=task.place, user=task.user
    )


async def _finish(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        if ctx.lane.workspace.branch:
            await _reply(tx, ctx, await _request_finish(tx, await _delivery_for(tx, ctx)))
        else:
            await tx.events.add(events.FinishedWithoutMerge(), ctx.lane)
            await _reply(tx, ctx, DeliveryNote("in_place"))


async def _request_finish(tx: Transaction, delivery: Delivery, **fields: object) -> Notice | None:
    stages = {change.stage for change in await gates.of_lane(tx, delivery.id)}
    if stages & {Stage.TRYING, Stage.APPLYING}:
        return DeliveryNote("already_finishing")
    # In these stages, it is not yet known what there will be to merge.
    if Stage.UNDO_PROPOSED in stages:
        return PullNote("reverting")
    if stages & {Stage.UNDOING, Stage.ACCEPTED}:
        return DeliveryNote("landing")
    if await spec_kit.is_under_way(tx, delivery.id):  # a fix for the review would skip its gates
        return DeliveryNote("spec_under_way")
    # Replace an automatic merge that the breaker is delaying: the user's own does not wait.
    await gates.stop_unapplied(tx, delivery.id)
    await pending_actions.request(tx, delivery, "finish", asked=True, rounds=0, **fields)
    return DeliveryNote("finish_later") if await tx.tasks.count(delivery.id) else None


async def _review(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        delivery = await _delivery_for(tx, ctx)
        if not ctx.lane.workspace.branch:
            await _reply(tx, ctx, DeliveryNote("in_place"))
        elif delivery.pending_action == "finish":
            await _reply(tx, ctx, DeliveryNote("already_finishing"))
        else:
            await pending_actions.request(tx, delivery, "review", asked=True, rounds=0)
            if await tx.tasks.count(delivery.id):
                await _reply(tx, ctx, DeliveryNote("review_later"))


async def _confirm(tx: Transaction, delivery: Delivery) -> Notice | None:
    """Waive the blocker for this commit, and finish."""
    if not (delivery.blocker and (waiver := delivery.blocker.waiver)):
        return DeliveryNote("nothing_to_confirm")
    await tx.events.add(events.BlockerWaived(waiver), await tx.lanes.get(delivery.id))
    return await _request_finish(tx, delivery, waived=(*delivery.waived[-KEPT_WAIVERS:], waiver))


async def _send_to_claude(tx: Transaction, delivery: Delivery) -> Notice | None:
    if not (delivery.blocker and delivery.blocker.text):
        return DeliveryNote("nothing_to_mend")
    await pending_actions.send_back(tx, delivery, delivery.blocker, delivery.rounds)
    return DeliveryNote(
        "mending_to_merge" if delivery.blocker.pending_action == "finish" else "mending"
    )


async def _review_again(tx: Transaction, delivery: Delivery) -> Notice | None:
    """Retry the review, and then the merge if one was waiting for it."""
    if delivery.blocker and delivery.blocker.pending_action == "finish":
        return await _request_finish(tx, delivery)
    await pending_actions.request(tx, delivery, "review", asked=True, rounds=0)
    return DeliveryNote("review_later") if await tx.tasks.count(delivery.id) else None


_DECISIONS = {"confirm": _confirm, "mend": _send_to_claude, "review": _review_again}


def _decision_command(verb: str) -> Command:
    async def handle(ctx: MessageContext) -> None:
        async with ctx.mark_handled() as tx:
            await _reply(tx, ctx, await _DECISIONS[verb](tx, await _delivery_for(tx, ctx)))

    return Command(verb, (f"!{verb}",), handle, needs="iteration")


async def _on_button(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        delivery = await Deliveries(tx).find(press.action.ref)
        if delivery is None or delivery.serial != press.action.index:
            return SimpleReply("too_late")
        if (lane := await tx.lanes.get(delivery.id)).state == "abandoned":
            await tx.outbox.add(press.place, notices.StillAbandoned(lane.id, lane.name))
            return None
        delivery = await Deliveries(tx).update(delivery, place=press.place, user=press.user)
        if notice := await _DECISIONS[press.action.verb](tx, delivery):
            await tx.outbox.add(press.place, notice)
    return None


async def _delivery_for(tx: Transaction, ctx: MessageContext) -> Delivery:
    """The lane's delivery, with its notices now addressed to this message's place and user."""
    delivery = await Deliveries(tx).of(ctx.lane.id)
    return await Deliveries(tx).update(delivery, place=ctx.message.place, user=ctx.message.user)


async def _reply(tx: Transaction, ctx: MessageContext, notice: Notice | None) -> None:
    if notice:
        await tx.outbox.add(ctx.message.place, notice)


COMMANDS = (
    Command("finish", ("完成迭代", "finish iteration"), _finish, needs="iteration", everyday=True),
    Command("review", ("!review",), _review, needs="iteration"),
    rollback.COMMAND,
    *stash.COMMANDS,
    base_branch.COMMAND,
    _decision_command("confirm"),
    _decision_command("mend"),
)
BUTTONS: dict[str, Button] = {
    **dict.fromkeys(_DECISIONS, _on_button),
    "base": base_branch.on_button,
    "roll_back": rollback.on_button,
    "undo_merge": rollback.on_undo_button,
}
DELIVER = AgentTool(
    "deliver",
    "Say that the request's work is done and committed. It is checked, and may be reviewed.",
    Delivered,
    _deliver,
    offered=lambda lane: not lane.is_chat,
)
