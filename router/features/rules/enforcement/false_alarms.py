"""Handles "false alarm" typed straight after a block, and the button that allows the call once."""

from __future__ import annotations

from functools import partial

from relay.runs import Prompt
from router.api import (
    AppContext,
    Command,
    MessageContext,
    Notice,
    Origin,
    Press,
    SimpleReply,
    Transaction,
    answer_in_words,
    answered_by,
    enqueue,
    is_users_own,
    verdict_in,
)
from router.features.rules.enforcement import blocks, hits
from router.features.rules.library import Library
from router.features.rules.notices import RuleNote
from router.features.rules.store import Block, Blocks, Hits

WORDS = (
    *("误报", "誤報", "放行", "放行一次", "这不是错误", "這不是錯誤"),
    *("allow once", "false alarm"),
)


def command(library: Library) -> Command:
    return Command("false_alarm", WORDS, partial(_on_words, library), claims=_follows_block)


async def on_press(library: Library, app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        block = await Blocks(tx).find(press.action.ref)
        if not (block and await blocks.can_lift(tx, block)):
            return SimpleReply("too_late")
        tasks = await _tell_agent(tx, block, press.place, press.user)
        await _lift(tx, library, block, tasks, press.place)
    return None


async def _follows_block(ctx: MessageContext) -> bool:
    """Whether the words are about a block. Those that also say yes go to an open approval."""
    if not (ctx.found_lane and await is_users_own(ctx)):
        return False
    async with ctx.app.store.transaction() as tx:
        if not await _block_meant(tx, ctx):
            return False
    question = await answered_by(ctx.app, ctx.lane, ctx.message)
    return not (question and question.approval and _says_yes(ctx))


def _says_yes(ctx: MessageContext) -> bool:
    return verdict_in(ctx.message.text.removeprefix(ctx.message.mention)) != "refuse"


async def _block_meant(tx: Transaction, ctx: MessageContext) -> Block | None:
    return await blocks.just_shown(tx, ctx.lane.id, ctx.message.id, calls_first=_says_yes(ctx))


async def _on_words(library: Library, ctx: MessageContext) -> None:
    message = ctx.message
    question = await answered_by(ctx.app, ctx.lane, message)
    async with ctx.mark_handled() as tx:
        if not (block := await _block_meant(tx, ctx)):
            await tx.outbox.add(message.place, SimpleReply("too_late"))  # a button was faster
            return
        answer = Prompt(message.text, (_permission(block),))
        if not block.call:  # it is an answer, which the user has already
            tasks: tuple[int, ...] = (block.task,)
        elif (
            question
            and not question.approval
            and await answer_in_words(tx, question, answer, message)
        ):
            tasks = (question.task,)
        else:
            tasks = await _tell_agent(tx, block, message.place, message.user)
        await _lift(tx, library, block, tasks, message.place)


async def _tell_agent(tx: Transaction, block: Block, place: int, user: int) -> tuple[int, ...]:
    """Steer the turn under way, or else start one. Returns the tasks that may make the call."""
    begun = [task.id for task in await tx.tasks.unfinished(block.lane, 1) if task.began]
    prompt = Prompt(_permission(block))
    told = await enqueue(tx, block.lane, prompt, Origin.ROUTER, place=place, user=user, steer=True)
    return (*begun, told.id)


async def _lift(
    tx: Transaction, library: Library, block: Block, tasks: tuple[int, ...], place: int
) -> None:
    """Let these tasks make the call, and count a false alarm for each rule that blocked it."""
    await Blocks(tx).update(block, lifted_for=tasks)
    for card in block.cards:
        await tx.outbox.revise_each(card, block=0)
    note = RuleNote("allowed_once", block.summary) if block.call else RuleNote("false_alarm")
    await tx.outbox.add(place, note)
    library.refresh()
    for name in block.rules:
        hit = await Hits(tx).in_task(name, block.task)
        if hit and not hit.judged and (news := await hits.judge(tx, library, hit, "veto")):
            await tx.outbox.add(place, news)


def _permission(block: Block) -> str:
    where = f", in {block.cwd}" if block.cwd else ""
    return (
        f"The user says that blocking this call was a false alarm, and allows it once{where}:\n"
        f"{block.summary}\n"
        "It has not run. If it is still needed, make it again now, exactly as it was, and carry "
        f"on. For any other call, these rules still hold: {', '.join(block.rules)}."
    )
