"""What the user, and the agent, can ask of delivery."""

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
)
from router.features.delivery import base_branch, closing_check, pending_actions
from router.features.delivery.landing import rollback
from router.features.delivery.notices import DeliveryNote
from router.features.delivery.store import Deliveries, Delivery, Tier
from router.features.gates import api as gates
from router.features.gates.changes import Stage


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
            await _wish_for_review(tx, delivery, task)
    # Checked here too, because a mend within the turn is the cheapest.
    standing = await app.host_of(lane.project).history.branch_status(lane.workspace)
    if findings := await closing_check.check(
        app.host_of(lane.project), lane, replace(scope, tier=delivered.tier), standing
    ):
        raise ToolError(closing_check.for_claude(findings))
    return "Delivered. Now give the user your answer."


async def _wish_for_review(tx: Transaction, delivery: Delivery, task: Task) -> None:
    if (
        delivery.pending_action and task.id <= delivery.last_task
    ):  # it is waiting for this very task
        return
    if delivery.pending_action == "finish":
        delivery = await pending_actions.cancel(tx, delivery)
        await tx.outbox.add(task.place, DeliveryNote("overtaken"))
    asked = delivery.pending_action == "review" and delivery.asked
    where = {"place": task.place, "user": task.user}
    await pending_actions.request(tx, delivery, "review", asked=asked, rounds=0, **where)


async def _finish(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        if ctx.lane.workspace.branch:
            await _reply(tx, ctx, await _wish_to_finish(tx, await _addressed(tx, ctx)))
        else:
            await _reply(tx, ctx, DeliveryNote("in_place"))


async def _wish_to_finish(tx: Transaction, delivery: Delivery, **more: object) -> Notice | None:
    stages = {change.stage for change in await gates.of_lane(tx, delivery.id)}
    if stages & {Stage.TRYING, Stage.APPLYING}:
        return DeliveryNote("already_finishing")
    if Stage.UNDOING in stages:  # it is not yet known what there will be to merge
        return DeliveryNote("landing")
    await gates.stop_unapplied(
        tx, delivery.id
    )  # the user's word passes a breaker that holds one back
    await pending_actions.request(tx, delivery, "finish", asked=True, rounds=0, **more)
    return DeliveryNote("finish_later") if await tx.tasks.count(delivery.id) else None


async def _review(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        delivery = await _addressed(tx, ctx)
        if not ctx.lane.workspace.branch:
            await _reply(tx, ctx, DeliveryNote("in_place"))
        elif delivery.pending_action == "finish":
            await _reply(tx, ctx, DeliveryNote("already_finishing"))
        else:
            await pending_actions.request(tx, delivery, "review", asked=True, rounds=0)
            if await tx.tasks.count(delivery.id):
                await _reply(tx, ctx, DeliveryNote("review_later"))


async def _confirm(tx: Transaction, delivery: Delivery) -> Notice | None:
    if not (delivery.blocker and (waiver := delivery.blocker.waiver)):
        return DeliveryNote("nothing_to_confirm")
    await tx.events.add(events.BlockerWaived(waiver), await tx.lanes.get(delivery.id))
    return await _wish_to_finish(tx, delivery, waived=(*delivery.waived[-8:], waiver))


async def _mend(tx: Transaction, delivery: Delivery) -> Notice | None:
    if not (delivery.blocker and delivery.blocker.text):
        return DeliveryNote("nothing_to_mend")
    await pending_actions.send_back(tx, delivery, delivery.blocker, delivery.rounds)
    return DeliveryNote(
        "mending_to_merge" if delivery.blocker.pending_action == "finish" else "mending"
    )


async def _review_again(tx: Transaction, delivery: Delivery) -> Notice | None:
    """The merge that was waiting for the review, if one was, follows it."""
    if delivery.blocker and delivery.blocker.pending_action == "finish":
        return await _wish_to_finish(tx, delivery)
    await pending_actions.request(tx, delivery, "review", asked=True, rounds=0)
    return DeliveryNote("review_later") if await tx.tasks.count(delivery.id) else None


_DECISIONS = {"confirm": _confirm, "mend": _mend, "review": _review_again}


def _typed(verb: str) -> Command:
    async def handle(ctx: MessageContext) -> None:
        async with ctx.mark_handled() as tx:
            await _reply(tx, ctx, await _DECISIONS[verb](tx, await _addressed(tx, ctx)))

    return Command(verb, (f"!{verb}",), handle, needs="iteration")


async def _pressed(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        delivery = await Deliveries(tx).find(press.action.ref)
        if delivery is None or delivery.serial != press.action.index:
            return SimpleReply("too_late")
        delivery = await Deliveries(tx).update(delivery, place=press.place, user=press.user)
        if notice := await _DECISIONS[press.action.verb](tx, delivery):
            await tx.outbox.add(press.place, notice)
    return None


async def _addressed(tx: Transaction, ctx: MessageContext) -> Delivery:
    delivery = await Deliveries(tx).of(ctx.lane.id)
    return await Deliveries(tx).update(delivery, place=ctx.message.place, user=ctx.message.user)


async def _reply(tx: Transaction, ctx: MessageContext, notice: Notice | None) -> None:
    if notice:
        await tx.outbox.add(ctx.message.place, notice)


COMMANDS = (
    Command("finish", ("完成迭代", "finish iteration"), _finish, needs="iteration", everyday=True),
    Command("review", ("!review",), _review, needs="iteration"),
    rollback.COMMAND,
    base_branch.COMMAND,
    _typed("confirm"),
    _typed("mend"),
)
BUTTONS: dict[str, Button] = {
    **dict.fromkeys(_DECISIONS, _pressed),
    "base": base_branch.pressed,
    "roll_back": rollback.pressed,
}
DELIVER = AgentTool(
    "deliver",
    "Say that the request's work is done and committed. It is checked, and may be reviewed.",
    Delivered,
    _deliver,
    offered=lambda lane: not lane.is_chat,
)
