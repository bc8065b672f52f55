"""Carries out each pull request's next step when it is due, and decides what a failure means."""

from __future__ import annotations

from contextlib import suppress

from relay.forges.base import (
    Forge,
    ForgeRefusal,
    ForgeRefusedError,
    ForgeUnavailableError,
    MergeMethod,
    PullState,
)
from router.api import NEVER, AppContext, KeyedWorkerPool, Transaction
from router.features.delivery.attempt import SupersededError
from router.features.delivery.pulls import endings, publishing, rejoining, remote, status, watching
from router.features.delivery.pulls.step import BlockedError, Step, change_of
from router.features.delivery.pulls.store import FOLLOWED, Pull, Pulls
from router.features.gates.changes import Finding, finding_for

FIRST_RETRY, LONGEST_RETRY = 30, 15 * 60  # seconds
_CANNOT_POLL = ("pull_no_forge", "forge_no_token", "forge_bad_token")


async def serve(app: AppContext) -> None:
    async def due() -> list[int]:
        async with app.store.transaction() as tx:
            pulls = await Pulls(tx).unfinished()
            return [pull.id for pull in pulls if await _next_at(tx, pull) != NEVER]

    async def work(pull_id: int) -> None:
        while True:
            changed = app.store.changed.subscribe()
            async with app.store.transaction() as tx:
                if not (pull := await Pulls(tx).find(pull_id)):
                    return
                if (when := await _next_at(tx, pull)) == NEVER:
                    return
                step = Step(app, await tx.lanes.get(pull.lane), await change_of(tx, pull), pull)
            await (app.store.changed.wait(changed, when) if when > tx.now else _run(step))

    await KeyedWorkerPool(app.store.changed, due, work).serve()


async def _next_at(tx: Transaction, pull: Pull) -> float:
    if pull.problem and (not pull.number or pull.problem.why in _CANNOT_POLL):
        return NEVER
    if (await tx.lanes.get(pull.lane)).state == "abandoned" and pull.step != "closing":
        return NEVER
    if pull.needs_rejoin:
        return NEVER if await tx.tasks.count(pull.lane) else 0
    return pull.wake_at if pull.step in FOLLOWED else NEVER


async def _run(step: Step) -> None:
    with suppress(SupersededError):
        try:
            await _act(step)
        except SupersededError:
            raise
        except ForgeUnavailableError as error:
            await _retry_later(step, error, error.retry_after)
        except remote.FetchError as error:
            await _retry_later(step, error, 0)
        except BlockedError as error:
            await _block(step, error.finding)
        except Exception as error:  # noqa: BLE001
            await _block(step, finding_for(error))


async def _act(step: Step) -> None:
    pull = step.pull
    if pull.needs_rejoin:
        await rejoining.rejoin(step)
    elif pull.step == "closing" and not pull.target:  # it never reached the forge
        await endings.closed(step)
    elif forge := await remote.forge_of(step.app, step.lane, pull.base):
        act = watching.poll_for_end if pull.problem else _ON_FORGE[pull.step]
        try:
            await act(step, forge)
        except ForgeRefusedError as error:
            raise BlockedError(remote.refusal(error, forge)) from None
    elif pull.number:
        raise BlockedError(Finding("pull_no_forge"))
    elif pull.step == "closing":
        await endings.closed(step)
    else:
        await publishing.push_only(step)


async def _merge(step: Step, forge: Forge) -> None:
    """Merge the commit that the user saw, if it is still the head and its checks still pass."""
    commit, found = step.pull.shown, await forge.pull(step.pull.number)
    if await watching.end_if_over(step, found):
        return
    await watching.read_checks(step, forge, found)
    is_green = status.phase_of_checks(step.pull) in ("green", "no_checks")
    if step.pull.shown != commit:
        why = Finding("forge_head_moved")
    elif not (is_green or step.pull.overrides_checks):
        why = Finding("checks_changed")
    else:
        try:
            found = await forge.merge(found.number, commit, await _method(forge, found.base))
        except ForgeRefusedError as error:
            if error.reason in remote.TOKEN_REFUSALS:
                await _back_to_open(step, forge, None)
                raise
            why = remote.refusal(error, forge)
        else:
            if await watching.end_if_over(step, found):
                return
            why = Finding("merge_queued")
    await _back_to_open(step, forge, why)


async def _method(forge: Forge, base: str) -> MergeMethod:
    if not (methods := await forge.merge_methods(base)):
        raise ForgeRefusedError(ForgeRefusal.PROTECTED, "The repository allows no merge method.")
    return methods[0]


async def _back_to_open(step: Step, forge: Forge, why: Finding | None) -> None:
    async with step.transaction() as tx:
        remark, wake_at = step.app.mask(why), tx.now + forge.poll
        await step.save(tx, step="open", remark=remark, outages=0, wake_at=wake_at)
        if why:
            await step.announce(tx)


async def _close(step: Step, forge: Forge) -> None:
    if not (found := await publishing.find_existing(step, forge, step.pull.target)):
        await endings.closed(step)
        return
    await forge.close_pull(found.number)
    found = await forge.pull(found.number)
    async with step.transaction() as tx:
        await step.save(tx, number=found.number, url=found.url)
    is_landed = found.state is PullState.MERGED and found.base == step.pull.target
    await (endings.merged(step, found) if is_landed else endings.closed(step))


_ON_FORGE = {
    "pushing": publishing.publish,
    "open": watching.poll,
    "merging": _merge,
    "closing": _close,
}


async def _retry_later(step: Step, error: Exception, at_least: float) -> None:
    async with step.transaction() as tx:
        outages = step.pull.outages
        delay = max(at_least, min(FIRST_RETRY * 2 ** min(outages, 10), LONGEST_RETRY))
        remark = Finding("forge_unavailable", step.app.mask(str(error)))
        await step.save(tx, outages=outages + 1, remark=remark, wake_at=tx.now + delay)


async def _block(step: Step, problem: Finding) -> None:
    async with step.transaction() as tx:
        wake_at = tx.now + (LONGEST_RETRY if step.pull.problem else FIRST_RETRY)
        problem = step.app.mask(problem)
        await step.save(tx, problem=problem, remark=None, is_fix_wanted=False, wake_at=wake_at)
        await step.announce(tx)
