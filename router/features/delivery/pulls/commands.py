"""`!pr`, and the buttons that type it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from router.api import (
    AppContext,
    Button,
    Command,
    MessageContext,
    Misused,
    Notice,
    Press,
    SimpleReply,
    Subcommands,
    Transaction,
    command_button,
    notices,
    run_command,
)
from router.features.delivery.message import updates
from router.features.delivery.notices import DeliveryNote
from router.features.delivery.pulls import endings, prompts, status, watching
from router.features.delivery.pulls.notices import (
    SHORT,
    PullLeftOpen,
    PullNote,
    PullPhase,
    button_index,
)
from router.features.delivery.pulls.step import change_of
from router.features.delivery.pulls.store import FOLLOWED, Pull, Pulls
from router.features.gates.changes import Finding

_NAMING_A_COMMIT = ("merge", "override", "push")
_SUBCOMMANDS = Subcommands(
    alone=("", *_NAMING_A_COMMIT, "retry", "fix", "comments", "close"),
    with_name=_NAMING_A_COMMIT,
    synonyms={
        "合并": "merge",
        "照样合并": "override",
        "推送": "push",
        "重试": "retry",
        "修复": "fix",
        "评论": "comments",
        "关闭": "close",
    },
)


async def _on_command(ctx: MessageContext) -> None:
    if (typed := _SUBCOMMANDS.parse(ctx.argument)) is None:
        await ctx.reply(Misused("pr"))
        return
    if ctx.lane.is_chat:
        await ctx.reply(SimpleReply("thread_only"))
        return
    if ctx.lane.state == "abandoned" and typed.verb != "close":
        await ctx.reply(notices.StillAbandoned(ctx.lane.id, ctx.lane.name))
        return
    is_unnamed = typed.verb in _NAMING_A_COMMIT and not typed.operand
    async with ctx.mark_handled() as tx:
        notice: Notice | None
        if (pull := await _current(tx, ctx.lane.id)) is None:
            notice = PullNote("none")
        elif typed.operand and not _is_named(pull, typed.operand):
            notice = PullNote("moved")
        elif is_unnamed and ctx.inbox_message.confirmed:
            notice = PullNote("needs_commit")  # from a backlog: the commit may be a newer one
        elif is_unnamed and pull.is_foreign:
            notice = PullNote("foreign")  # it may have come while the user was typing
        else:
            notice = await _VERBS[typed.verb](tx, pull)
        if notice:
            await tx.outbox.add(ctx.message.place, notice)


async def _current(tx: Transaction, lane: int) -> Pull | None:
    """The lane's latest pull request that has not ended."""
    pulls = await Pulls(tx).of_lane(lane)
    return next((pull for pull in pulls if pull.step in FOLLOWED or pull.problem), None)


def _is_named(pull: Pull, commit: str) -> bool:
    return len(commit) >= SHORT and (pull.shown or pull.head).startswith(commit)


async def _show(tx: Transaction, pull: Pull) -> None:
    await Pulls(tx).update(pull, wake_at=0)
    await updates.post_again(tx, await change_of(tx, pull), None)


def _merge_if(*phases: PullPhase) -> Callable[[Transaction, Pull], Awaitable[Notice | None]]:
    async def merge(tx: Transaction, pull: Pull) -> Notice | None:
        if (phase := (await status.of(tx, pull)).phase) not in (*phases, "merging"):
            return PullNote("busy" if phase == "fixing" else "not_ready")
        if phase != "merging":
            await Pulls(tx).instruct(pull, step="merging", overrides_checks="red" in phases)
        return None

    return merge


async def _push(tx: Transaction, pull: Pull) -> Notice | None:
    if status.phase_of(pull) != "ci_files":
        return PullNote("nothing_to_push")
    await Pulls(tx).instruct(pull, ci_confirmed=pull.head)
    return None


async def _retry(tx: Transaction, pull: Pull) -> None:
    await Pulls(tx).instruct(pull)
    if pull.step == "merged":
        await endings.hand_back(tx, pull, await change_of(tx, pull))


async def _fix(tx: Transaction, pull: Pull) -> Notice | None:
    now = await status.of(tx, pull)
    if now.phase == "fixing" or await status.is_being_reworked(tx, pull):
        return PullNote("busy")
    if not (now.can_fix and now.phase in ("red", "conflicts", "blocked")):
        return PullNote("nothing_to_fix")
    if pull.problem:
        await watching.send_to_claude(tx, await change_of(tx, pull), prompts.problem(pull.problem))
    else:  # the worker fetches the logs
        await Pulls(tx).instruct(pull, is_fix_wanted=True)
    return DeliveryNote("mending")


async def _send_comments(tx: Transaction, pull: Pull) -> Notice | None:
    if not pull.unsent_comments:
        return PullNote("no_comments")
    if pull.step != "open" or await status.is_being_reworked(tx, pull):
        return PullNote("busy")
    request = prompts.comments(pull.unsent_comments)
    await watching.send_to_claude(tx, await change_of(tx, pull), request)
    await Pulls(tx).update(pull, unsent_comments=(), announced="")
    return PullNote("comments_sent")


async def _close(tx: Transaction, pull: Pull) -> Notice | None:
    if pull.step == "merged":
        return SimpleReply("too_late")
    await Pulls(tx).instruct(pull, step="closing")
    return None


_VERBS: dict[str, Callable[[Transaction, Pull], Awaitable[Notice | None]]] = {
    "": _show,
    "merge": _merge_if("green", "no_checks"),
    "override": _merge_if("green", "no_checks", "red", "cancelled", "checking"),
    "push": _push,
    "retry": _retry,
    "fix": _fix,
    "comments": _send_comments,
    "close": _close,
}


async def _on_button(app: AppContext, press: Press) -> Notice | None:
    """Type the command, unless it would act on something other than what the button is under."""
    verb = press.action.verb.removeprefix("pull_")
    async with app.store.transaction() as tx:
        thread = await tx.threads.find(press.place)
        pull = await _current(tx, thread.lane) if thread and thread.lane else None
        if pull is None or pull.id != press.action.ref:
            return SimpleReply("too_late")
        commit = pull.shown or pull.head
        if verb == "comments":
            if press.action.index != len(pull.seen_comments):
                return PullNote("newer_comments")
        elif press.action.index != button_index(commit):
            return PullNote("moved")
        operand = f" {commit[:SHORT]}" if verb in _NAMING_A_COMMIT else ""
        await run_command(tx, press, f"!pr {verb}{operand}")
    return None


async def left_open(tx: Transaction, lane: int) -> Notice | None:
    pull = await _current(tx, lane)
    if not (pull and pull.number and pull.step in ("pushing", "open")):
        return None
    return PullLeftOpen(pull.id, pull.number, pull.url, pull.shown or pull.head)


class PullWork:
    """Lets `stop`, and abandoning, cancel a push or a merge that is still to come."""

    async def doing(self, tx: Transaction, lane: int) -> str:
        return ""  # the pull request's message and its waiting item say that

    async def stop(self, tx: Transaction, lane: int) -> int:
        pull = await _current(tx, lane)
        if pull and pull.step == "merging":
            await Pulls(tx).instruct(pull, step="open")
        elif pull and pull.step == "pushing" and not pull.problem:
            await Pulls(tx).instruct(pull, problem=Finding("pull_stopped"), since=tx.now)
        else:
            return 0
        return 1


COMMAND = Command("pr", ("!pr",), _on_command, takes="text", starts_work=True)
BUTTONS: dict[str, Button] = {
    **{f"pull_{verb}": _on_button for verb in _VERBS if verb},
    "use_pulls": command_button("!config landing pull_request"),
}
