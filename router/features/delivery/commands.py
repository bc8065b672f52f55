"""What the user, and the agent, can ask of delivery."""

from __future__ import annotations

from dataclasses import replace

from pydantic import BaseModel, Field

from router.features.delivery import base, closing, pending_actions, rollback
from router.features.delivery.notices import DeliveryNote
from router.features.delivery.store import Deliveries, Delivery, Tier
from router.features.gates import pipeline
from router.features.gates.changes import Stage
from router.features.gates.store import Changes
from router.model.events import BlockerWaived, WorkDelivered
from router.model.messages import Press
from router.model.notices import Brief, Notice
from router.model.records import Lane, Task
from router.runtime.command import Call, Command
from router.runtime.context import Core
from router.runtime.feature import AgentTool, Button, ToolError
from router.store.database import Transaction


class Delivered(BaseModel):
    tier: Tier
    summary: str = Field(max_length=2000, description="What changed, in a sentence or two")


async def _deliver(core: Core, lane: Lane, task: Task, delivered: Delivered) -> str:
    delivered = core.mask(delivered)  # the merge commit quotes its summary
    async with core.store.transaction() as tx:
        await tx.events.add(WorkDelivered(delivered.summary, delivered.tier), task)
        if not lane.workspace.branch:
            return "Noted. Now give the user your answer."
        delivery = await Deliveries(tx).of(lane.id)
        tier = max(delivered.tier, delivery.scope.tier)
        scope = replace(delivery.scope, tier=tier, summary=delivered.summary)
        delivery = await Deliveries(tx).update(delivery, scope=scope)
        if delivered.tier != "T1":
            await _wish_for_review(tx, delivery, task)
    # Checked here too, because a mend within the turn is the cheapest.
    standing = await core.host_of(lane.project).history.standing(lane.workspace)
    if findings := await closing.check(
        core.host_of(lane.project), lane, replace(scope, tier=delivered.tier), standing
    ):
        raise ToolError(closing.for_claude(findings))
    return "Delivered. Now give the user your answer."


async def _wish_for_review(tx: Transaction, delivery: Delivery, task: Task) -> None:
    if delivery.wish and task.id <= delivery.last_task:  # it is waiting for this very task
        return
    if delivery.wish == "finish":
        await tx.outbox.add(task.place, DeliveryNote("overtaken"))
    asked = delivery.wish == "review" and delivery.asked
    where = {"place": task.place, "user": task.user}
    await pending_actions.make(tx, delivery, "review", asked=asked, rounds=0, **where)


async def _finish(call: Call) -> None:
    async with call.settle() as tx:
        if call.lane.workspace.branch:
            await _reply(tx, call, await _wish_to_finish(tx, await _addressed(tx, call)))
        else:
            await _reply(tx, call, DeliveryNote("in_place"))


async def _wish_to_finish(tx: Transaction, delivery: Delivery, **more: object) -> Notice | None:
    stages = {change.stage for change in await Changes(tx).of_lane(delivery.id)}
    if stages & {Stage.TRYING, Stage.APPLYING}:
        return DeliveryNote("already_finishing")
    if Stage.UNDOING in stages:  # it is not yet known what there will be to merge
        return DeliveryNote("landing")
    await pipeline.stop(tx, delivery.id)  # the user's word passes a breaker that holds one back
    await pending_actions.make(tx, delivery, "finish", asked=True, rounds=0, **more)
    return DeliveryNote("finish_later") if await tx.tasks.count(delivery.id) else None


async def _review(call: Call) -> None:
    async with call.settle() as tx:
        delivery = await _addressed(tx, call)
        if not call.lane.workspace.branch:
            await _reply(tx, call, DeliveryNote("in_place"))
        elif delivery.wish == "finish":
            await _reply(tx, call, DeliveryNote("already_finishing"))
        else:
            await pending_actions.make(tx, delivery, "review", asked=True, rounds=0)
            if await tx.tasks.count(delivery.id):
                await _reply(tx, call, DeliveryNote("review_later"))


async def _confirm(tx: Transaction, delivery: Delivery) -> Notice | None:
    if not (delivery.obstacle and (waiver := delivery.obstacle.waiver)):
        return DeliveryNote("nothing_to_confirm")
    await tx.events.add(BlockerWaived(waiver), await tx.lanes.get(delivery.id))
    return await _wish_to_finish(tx, delivery, waived=(*delivery.waived[-8:], waiver))


async def _mend(tx: Transaction, delivery: Delivery) -> Notice | None:
    if not (delivery.obstacle and delivery.obstacle.text):
        return DeliveryNote("nothing_to_mend")
    await pending_actions.send_back(tx, delivery, delivery.obstacle, delivery.rounds)
    return DeliveryNote("mending_to_merge" if delivery.obstacle.wish == "finish" else "mending")


async def _review_again(tx: Transaction, delivery: Delivery) -> Notice | None:
    """The merge that was waiting for the review, if one was, follows it."""
    if delivery.obstacle and delivery.obstacle.wish == "finish":
        return await _wish_to_finish(tx, delivery)
    await pending_actions.make(tx, delivery, "review", asked=True, rounds=0)
    return DeliveryNote("review_later") if await tx.tasks.count(delivery.id) else None


_DECISIONS = {"confirm": _confirm, "mend": _mend, "review": _review_again}


def _typed(verb: str) -> Command:
    async def handle(call: Call) -> None:
        async with call.settle() as tx:
            await _reply(tx, call, await _DECISIONS[verb](tx, await _addressed(tx, call)))

    return Command(verb, (f"!{verb}",), handle, needs="iteration")


async def _pressed(core: Core, press: Press) -> Notice | None:
    async with core.store.transaction() as tx:
        delivery = await Deliveries(tx).find(press.action.ref)
        if delivery is None or delivery.serial != press.action.index:
            return Brief("too_late")
        delivery = await Deliveries(tx).update(delivery, place=press.place, user=press.user)
        if notice := await _DECISIONS[press.action.verb](tx, delivery):
            await tx.outbox.add(press.place, notice)
    return None


async def _addressed(tx: Transaction, call: Call) -> Delivery:
    delivery = await Deliveries(tx).of(call.lane.id)
    return await Deliveries(tx).update(delivery, place=call.message.place, user=call.message.user)


async def _reply(tx: Transaction, call: Call, notice: Notice | None) -> None:
    if notice:
        await tx.outbox.add(call.message.place, notice)


COMMANDS = (
    Command("finish", ("完成迭代", "finish iteration"), _finish, needs="iteration", everyday=True),
    Command("review", ("!review",), _review, needs="iteration"),
    rollback.COMMAND,
    base.COMMAND,
    _typed("confirm"),
    _typed("mend"),
)
BUTTONS: dict[str, Button] = {
    **dict.fromkeys(_DECISIONS, _pressed),
    "base": base.pressed,
    "roll_back": rollback.pressed,
}
DELIVER = AgentTool(
    "deliver",
    "Say that the request's work is done and committed. It is checked, and may be reviewed.",
    Delivered,
    _deliver,
    offered=lambda lane: not lane.is_chat,
)
