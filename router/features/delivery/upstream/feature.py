"""`!sync`, which brings a base's upstream in, and the fetch before a run."""

from __future__ import annotations

from relay.host import HostError
from relay.repo import Upstream
from relay.runs import Prompt
from router.api import (
    AppContext,
    Command,
    Confinement,
    Feature,
    Lane,
    MessageContext,
    Misused,
    Origin,
    SimpleReply,
    ask_confinement,
    command_button,
    enqueue,
    enter_lane,
    grammar,
)
from router.features.delivery.upstream import fast_forward, fetching, handler
from router.features.delivery.upstream.notices import (
    SYNC_FIX,
    FetchFailed,
    SyncFailed,
    UpstreamNote,
)
from router.features.delivery.upstream.starting import StartFetcher
from router.features.gates import api as gates
from router.features.gates.changes import Finding, Stage

_FIX = (
    "That came of merging `{upstream}` into `{base}`. Here, run `git merge {base}`, then "
    "`git merge {upstream}`. Resolve any conflicts so that both sides' work is kept, fix what "
    "failed, commit, and call `deliver`."
)


async def _on_command(ctx: MessageContext) -> None:
    word = grammar.key(ctx.argument)
    if not ctx.message.in_thread:
        await ctx.reply(SimpleReply("thread_only"))
    elif word in ("fix", "修复"):
        await _send_to_claude(ctx, await enter_lane(ctx))
    elif word:
        await ctx.reply(Misused("sync"))
    else:
        await _sync(ctx, await enter_lane(ctx))


async def _sync(ctx: MessageContext, lane: Lane) -> None:
    found = await fetching.fetch(ctx.app, lane) if lane.workspace.branch else None
    if found is None:
        await ctx.reply(UpstreamNote("none", lane.workspace.base))
        return
    async with ctx.app.store.transaction() as tx:
        await fetching.record_fetch(tx, lane, found)
        earlier = await handler.under_way(tx, lane)
    if earlier:
        await ctx.reply(UpstreamNote("busy", found.base, found.name))
    elif found.fault and not found.has_diverged:
        await ctx.reply(FetchFailed(found.fault, found.name, found.detail))
    elif found.has_diverged:
        await _submit(ctx, lane, found)
    else:
        await _catch_up(ctx, lane, found)


async def _catch_up(ctx: MessageContext, lane: Lane, found: Upstream) -> None:
    try:
        await ctx.app.host_of(lane.project).repo.catch_up_base(lane.workspace.project, found.base)
    except HostError:
        if not (files := await fast_forward.in_the_way(ctx.app, lane)):
            raise
        finding = Finding("in_the_way", "\n".join(files))
        async with ctx.mark_handled() as tx:
            await fast_forward.record_shown(tx, lane, files)
            notice = SyncFailed("blocked", found.base, found.name, (finding,))
            await tx.outbox.add(ctx.message.place, notice)
        return
    async with ctx.mark_handled() as tx:
        await fetching.close_card(tx, lane.project, found.base)
        note = UpstreamNote(
            "caught_up" if found.leads else "up_to_date", found.base, found.name, found.behind
        )
        await tx.outbox.add(ctx.message.place, note)


async def _submit(ctx: MessageContext, lane: Lane, found: Upstream) -> None:
    place, user = ctx.message.place, ctx.message.user
    is_ready = await _may_check(ctx.app, lane, place, user)
    async with ctx.mark_handled() as tx:
        if found.fault:  # what was last fetched can still be merged
            await tx.outbox.add(place, FetchFailed(found.fault, found.name, found.detail))
        if is_ready:
            await gates.submit(tx, handler.new_change(lane, found, place, user))
        else:
            await tx.outbox.add(place, UpstreamNote("answer_first"))


async def _may_check(app: AppContext, lane: Lane, place: int, user: int) -> bool:
    """False while the user has yet to say whether the checks may run without a sandbox."""
    project = app.settings.project(lane.project)
    if not (project.load_check or project.smoke_check or project.setup):
        return True
    answer = await ask_confinement(app, lane, place, user, until=app.clock.now())
    return answer is not Confinement.UNDECIDED


async def _send_to_claude(ctx: MessageContext, lane: Lane) -> None:
    """Have Claude make the merge on the iteration's branch. Finishing then lands it."""
    place, user = ctx.message.place, ctx.message.user
    async with ctx.mark_handled() as tx:
        change = await gates.latest(tx, handler.KIND, handler.title(lane))
        has_failed = change and change.stage in (Stage.FAILED, Stage.STUCK)
        failure = handler.failure_of(change) if change and has_failed else None
        if not (failure and SYNC_FIX in failure.actions):
            await tx.outbox.add(place, UpstreamNote("no_fix"))
            return
        output = "\n".join(filter(None, (finding.detail for finding in failure.findings)))
        prompt = Prompt(output, (_FIX.format(base=failure.base, upstream=failure.upstream),))
        await enqueue(tx, lane.id, prompt, Origin.ROUTER, place=place, user=user)
        if failure.why == "unhealthy":
            await fetching.close_card(tx, lane.project, failure.base)
        else:
            await fetching.open_card(tx, lane, place, "diverged", failure.base, failure.upstream)
        await tx.outbox.add(place, UpstreamNote("sent", failure.base, failure.upstream))


def feature() -> Feature:
    fetcher = StartFetcher()
    return Feature(
        commands=[Command("sync", ("!sync",), _on_command, "text", "project")],
        buttons={SYNC_FIX.verb: command_button("!sync fix")},
        workers=[fetcher.serve],
        before_run=fetcher.before_run,
        background_work=handler.SyncWork(),
    )
