"""The `!spec` command, and the buttons that type it."""

from __future__ import annotations

from dataclasses import replace

from router.api import (
    AppContext,
    Button,
    Command,
    Incoming,
    MessageContext,
    Misused,
    Notice,
    Origin,
    Press,
    SimpleReply,
    Subcommands,
    Transaction,
    compose_request,
    enqueue,
    enter_lane,
    grammar,
    notices,
    run_command,
    stop_task,
)
from router.features.spec import steps
from router.features.spec.notices import SpecNote
from router.features.spec.store import SpecRun, SpecRuns, SpecState

WORD = "!spec"
_VERBS = Subcommands(
    alone=("approve", "change", "setup", "continue", "stop"),
    with_text=("change",),
    synonyms={
        "批准": "approve",
        "修改": "change",
        "安装": "setup",
        "继续": "continue",
        "停止": "stop",
    },
)
# The state in which each verb applies.
_ANSWERS = {"approve": "at_gate", "change": "at_gate", "setup": "offered", "continue": "halted"}


def argument_of(message: Incoming) -> str | None:
    """The text after `!spec`, as it was typed. None if the message no longer begins so."""
    rest = grammar.after(WORD, message.text.removeprefix(message.mention))
    return None if rest is None else grammar.strip_separator(rest)


async def _on_command(ctx: MessageContext) -> None:
    if not ctx.message.in_thread:
        await ctx.reply(SpecNote("thread_only"))
        return
    if (lane := ctx.found_lane) and lane.state == "abandoned":
        await ctx.reply(notices.StillAbandoned(lane.id, lane.name))
        return
    async with ctx.app.store.transaction() as tx:
        run = await SpecRuns(tx).open_in(lane.id) if lane else None
    asked = _VERBS.parse(ctx.argument)
    if not (ctx.argument or ctx.message.attachments):
        await ctx.reply(Misused("spec"))
    elif not run and asked and not asked.operand:
        await ctx.reply(SpecNote("none"))
    elif not run:  # so "change the login page" describes a feature
        await _begin(ctx)
    elif not asked:
        await ctx.reply(SpecNote("busy"))
    elif asked.verb == "change":
        await _change(ctx, run.id, asked.operand)
    else:
        async with ctx.mark_handled() as tx:
            if notice := await _answer(tx, await _resume(tx, ctx, run.id), asked.verb):
                await tx.outbox.add(ctx.message.place, notice)


async def _begin(ctx: MessageContext) -> None:
    message, lane = ctx.message, await enter_lane(ctx)
    async with ctx.mark_handled() as tx:
        await tx.lanes.touch(await tx.lanes.get(lane.id), place=message.place)
        await SpecRuns(tx).put(SpecRun(lane.id, message.user, message.place, message.id, tx.now))
        if await tx.tasks.count(lane.id):
            await tx.outbox.add(message.place, SpecNote("after_tasks"))


async def _resume(tx: Transaction, ctx: MessageContext, run_id: int) -> SpecRun:
    """The run as it is now. Its iteration is woken, since it may have been archived meanwhile."""
    await tx.lanes.touch(await tx.lanes.get(ctx.lane.id), place=ctx.message.place)
    return await SpecRuns(tx).update(await SpecRuns(tx).get(run_id), user=ctx.message.user)


async def _answer(tx: Transaction, run: SpecRun, verb: str) -> Notice | None:
    if verb == "stop":
        if run.state == "working" and not (task := await tx.tasks.get(run.task)).state.finished:
            await stop_task(tx, task)
        await SpecRuns(tx).move(run, "stopped")
        return SpecNote("stopped")
    if run.state != _ANSWERS[verb]:
        return SpecNote("not_now")
    following: dict[str, SpecState] = {"approve": "approving", "setup": "setting_up"}
    await SpecRuns(tx).move(run, following.get(verb, run.resumes))
    return SpecNote("after_tasks") if await tx.tasks.count(run.lane) else None


async def _change(ctx: MessageContext, run_id: int, text: str) -> None:
    """Reject the gate's documents, and send the user's words to Claude."""
    message = ctx.message
    if not (text or message.attachments):
        await ctx.reply(SpecNote("say_what"))
        return
    request, refusals = await compose_request(ctx.app, ctx.lane, message, text)
    async with ctx.mark_handled() as tx:
        run = await _resume(tx, ctx, run_id)
        if run.state != "at_gate":
            await tx.outbox.add(message.place, SpecNote("not_now"))
            return
        for notice in (*refusals, SpecNote("changing")):
            await tx.outbox.add(message.place, notice)
        task = await enqueue(
            tx,
            run.lane,
            replace(request, context=(steps.for_change(run.step, run.folder), *request.context)),
            Origin.MESSAGE,
            place=message.place,
            user=message.user,
            message=message.id,
            is_quiet=True,
        )
        verdicts = run.verdicts | {run.step: "reject"}
        await SpecRuns(tx).move(run, "working", task=task.id, verdicts=verdicts)


async def _on_button(app: AppContext, press: Press) -> Notice | None:
    verb = press.action.verb.removeprefix("spec_")
    async with app.store.transaction() as tx:
        thread = await tx.threads.find(press.place)
        run = await SpecRuns(tx).open_in(thread.lane) if thread else None
        is_current = run and (run.id, run.card) == (press.action.ref, press.action.index)
        if not (run and is_current and run.state in _ANSWERS.values()):
            return SimpleReply("too_late")
        await run_command(tx, press, f"{WORD} {verb} {press.text}".strip())
    return None


COMMAND = Command("spec", (WORD,), _on_command, "text", "project", carries_files=True)
BUTTONS: dict[str, Button] = {f"spec_{verb}": _on_button for verb in _VERBS.alone}
