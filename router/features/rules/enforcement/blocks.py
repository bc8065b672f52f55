"""Records what a hard rule blocked, and lets it through once when the user calls it a false alarm.

The user allows only the call that a card showed them, and only for the turn that is told of it.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace

from relay.runs import PendingToolCall, digest
from router.api import DAY, Task, Transaction, events
from router.features.rules.enforcement import hits
from router.features.rules.notices import RuleHit
from router.features.rules.rule import Rule
from router.features.rules.store import Block, Blocks, Hits

LIFETIME = DAY  # for which a block can be lifted


async def record_call(
    tx: Transaction, task: Task, rules: Sequence[Rule], tool_call: PendingToolCall
) -> None:
    cwd = tool_call.cwd if tool_call.is_shell else ""
    block = Block(task.lane, task.id, tool_call.summary, _fingerprint(tool_call), cwd)
    await _record(tx, task, rules, block)


async def record_reply(tx: Transaction, task: Task, rule: Rule, excerpt: str) -> None:
    await _record(tx, task, [rule], Block(task.lane, task.id, excerpt))


async def _record(tx: Transaction, task: Task, rules: Sequence[Rule], block: Block) -> None:
    """Show the block for each rule that has no card waiting in this task. If all do, skip it."""
    waiting = {
        name
        for earlier in await Blocks(tx).in_lane(task.lane)
        if earlier.task == task.id and not earlier.lifted_for
        for name in earlier.rules
    }
    if not (unshown := [rule for rule in rules if rule.id not in waiting]):
        return
    names, request = tuple(rule.id for rule in rules), await _latest_request(tx, task.lane)
    block = await Blocks(tx).put(replace(block, rules=names, at=tx.now, request=request))
    cards = []
    for rule in unshown:
        notice = (
            RuleHit("hard", 0, rule.id, rule.text, block.summary, block=block.id)
            if block.call
            else RuleHit("reply_hard", 0, rule.id, rule.text, block.summary)
        )
        cards.append(await hits.post(tx, task, rule, notice, f"block:{block.id}:{rule.id}"))
    await Blocks(tx).update(block, cards=tuple(cards))


async def just_shown(
    tx: Transaction, lane: int, message: int, *, calls_first: bool
) -> Block | None:
    """The last block that was shown before this message, if no request has come since.

    With `calls_first`, a blocked call is taken over an answer that was sent back after it.
    """
    request = await _latest_request(tx, lane)
    latest_first = reversed(await Blocks(tx).in_lane(lane))
    for block in sorted(latest_first, key=lambda block: calls_first and not block.call):
        card = await tx.outbox.by_edit_key(block.cards[0])
        if block.request == request and card and card.message_id and card.message_id < message:
            return block if await can_lift(tx, block) else None
    return None


async def can_lift(tx: Transaction, block: Block) -> bool:
    found = [await Hits(tx).in_task(name, block.task) for name in block.rules]
    return (
        not block.lifted_for
        and tx.now - block.at < LIFETIME
        and not any(hit and hit.judged == "right" for hit in found)
        and (await tx.lanes.get(block.lane)).state == "active"
    )


async def use_pass(
    tx: Transaction, task: Task, rules: Sequence[Rule], tool_call: PendingToolCall
) -> bool:
    """Whether the user has let this call past all these rules. If so, that is now used up."""
    # A call that went on to wait for an approval has not run, and is made again once it is given.
    grant = (await tx.tasks.get(task.id)).grant
    is_repeat = grant is not None and grant.tool == tool_call.tool
    if grant and tool_call.is_shell:
        is_repeat = is_repeat and grant.detail == tool_call.text
    for block in await Blocks(tx).in_lane(task.lane):
        if (
            task.id in block.lifted_for
            and block.call == _fingerprint(tool_call)
            and block.uses < (2 if is_repeat else 1)
            and all(rule.id in block.rules for rule in rules)
        ):
            await Blocks(tx).update(block, uses=block.uses + 1)
            return True
    return False


def _fingerprint(tool_call: PendingToolCall) -> str:
    where = tool_call.cwd if tool_call.is_shell else tool_call.file
    return digest(json.dumps([tool_call.tool, where, tool_call.text]))


async def _latest_request(tx: Transaction, lane: int) -> int:
    """The id of the event of the lane's latest request or answer."""
    found = await tx.events.latest(lane, (events.RequestAccepted, events.QuestionAnswered), 1)
    return found[0].id if found else 0
