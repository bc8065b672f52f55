"""Takes changes through the gates a stored step at a time, so that a restart loses none."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Mapping
from dataclasses import replace

import anyio

from relay.host import HostError
from router.core import Core
from router.features import Feature
from router.gates import breaker, watch
from router.gates.changes import (
    Change,
    Check,
    Cooling,
    Finding,
    Gates,
    Kind,
    Sample,
    Stage,
    Subject,
)
from router.gates.store import Changes
from router.store.database import Transaction
from router.workers import Crew

log = logging.getLogger(__name__)

MAX_TRIES = 3  # where the target keeps moving under the trial
_STOPPABLE = (Stage.WAITING, Stage.TRYING)


def feature(kinds: Mapping[str, Kind]) -> Feature:
    return Feature(workers=[lambda core: Keeper(core, kinds).serve()], errands=_Errands())


async def submit(tx: Transaction, change: Change) -> None:
    change = await Changes(tx).put(change)
    await tx.outbox.add(change.place, Gates(change.reason, change.stage), card=_card(change))
    if (until := await breaker.opens_at(tx, change)) > tx.now:
        await tx.outbox.add(change.place, Cooling("deferred", change.target, until))


async def move(tx: Transaction, change: Change, stage: Stage, **more: object) -> Change:
    was, change = change.stage, await Changes(tx).update(change, stage=stage, **more)
    card = Gates(change.reason, stage, change.checks, watch.passed(change.samples))
    await tx.outbox.revise(_card(change), card)
    if stage is not was:
        lane = await tx.lanes.get(change.lane) if change.lane else None
        await tx.events.add("change", lane, change.reason, change=change.id, stage=stage)
    return change


def _card(change: Change) -> str:
    return f"gates:{change.id}"


class _Errands:
    async def doing(self, tx: Transaction, lane: int) -> str:
        words = {Stage.OBSERVING: "observing"} | dict.fromkeys(_STOPPABLE, "merging")
        return next((words.get(change.stage, "") for change in await Changes(tx).of_lane(lane)), "")

    async def stop(self, tx: Transaction, lane: int) -> int:
        changes = [c for c in await Changes(tx).of_lane(lane) if c.stage in _STOPPABLE]
        for change in changes:
            await move(tx, change, Stage.STOPPED)
        return len(changes)


class Keeper:
    def __init__(self, core: Core, kinds: Mapping[str, Kind]) -> None:
        self._core, self._kinds = core, kinds

    async def serve(self) -> None:
        await Crew(self._core.store.changed, self._due, self._work).serve()

    async def _due(self) -> list[str]:
        async with self._core.store.transaction() as tx:
            return await Changes(tx).targets()

    async def _work(self, target: str) -> None:
        bell = self._core.store.changed
        while True:
            rung = bell.listen()
            async with self._core.store.transaction() as tx:
                changes = await Changes(tx).open_on(target)
                begun = [(c.wake_at, c) for c in changes if c.stage is not Stage.WAITING]
                turns = begun or [(await breaker.opens_at(tx, c), c) for c in changes]
            if not turns:
                return
            due, change = min(turns, key=lambda turn: max(turn[0], tx.now))
            await (bell.wait(rung, due) if due > tx.now else self._step(change))

    async def _step(self, change: Change) -> None:
        subject = self._subject(change)

        async def was_stopped() -> bool:
            async with self._core.store.transaction() as tx:
                return (await Changes(tx).get(change.id)).stage is Stage.STOPPED

        match change.stage:
            case Stage.WAITING:
                await self._move(change, Stage.TRYING)
            case Stage.TRYING:
                await self._core.store.changed.unless(was_stopped, self._try(change))
            case Stage.APPLYING:
                await self._apply(change, subject)
            case Stage.DEPLOYING:
                if (check := await _judged(subject.deploy())).stops:
                    await self._regress(change, check.finding)
                else:
                    await self._move(change, Stage.OBSERVING)
            case Stage.OBSERVING:
                await self._observe(change, subject)
            case Stage.UNDOING:
                check = await _judged(_undone(subject))
                after = Stage.STUCK if check.stops else Stage.REDEPLOYING
                await self._move(change, after, setback=check.finding)
            case _:
                check = await _judged(subject.deploy())
                await self._move(change, Stage.UNDONE, setback=check.finding)

    async def _try(self, change: Change) -> None:
        async def snapshot() -> Check:
            nonlocal change
            change = replace(change, rollback=await self._subject(change).snapshot())
            return Check("passed")

        async def load() -> Check:
            nonlocal change
            candidate, check = await self._subject(change).load()
            change = replace(change, candidate=candidate)
            return check

        checks: tuple[Check, ...] = ()
        try:
            for gate in (snapshot, load, lambda: self._subject(change).smoke()):
                await self._move(change, Stage.TRYING, checks=checks, rollback=change.rollback)
                checks += (await _judged(gate()),)
                if checks[-1].stops:
                    break
        finally:
            with anyio.CancelScope(shield=True):
                await self._subject(change).tidy()
        if checks[-1].stops:
            await self._move(
                change, Stage.FAILED, counts=checks[-1].state == "failed", checks=checks
            )
        else:
            baseline = await _judged(self._subject(change).sample())
            await self._move(
                change,
                Stage.APPLYING,
                checks=checks,
                candidate=change.candidate,
                was_healthy=not baseline.stops,
            )

    async def _apply(self, change: Change, subject: Subject) -> None:
        async def applied() -> Check:
            return (
                Check("passed") if await subject.apply() else Check("unverified", Finding("moved"))
            )

        check = await _judged(applied(), "not_applied")
        if check.state == "passed":
            await self._move(change, Stage.DEPLOYING)
        elif not check.stops and change.tries + 1 < MAX_TRIES:
            await self._move(change, Stage.TRYING, tries=change.tries + 1, checks=())
        else:
            checks = (*change.checks[:2], replace(check, state="failed"))
            await self._move(change, Stage.FAILED, checks=checks)

    async def _observe(self, change: Change, subject: Subject) -> None:
        check = await _judged(subject.sample())
        sample = Sample(self._core.clock.now(), check.finding if check.stops else None)
        samples = () if check.state == "unverified" else (*change.samples, sample)
        verdict = watch.verdict(samples)
        if samples and verdict is None:
            wake_at = watch.next_at(sample, subject.window)
            await self._move(change, Stage.OBSERVING, samples=samples, wake_at=wake_at)
        elif verdict == "failing" and change.was_healthy:
            await self._regress(change, Finding("regression"), samples=samples)
        else:
            last = Check("unverified", Finding("was_failing")) if check.stops else check
            await self._move(change, Stage.DONE, samples=samples, checks=(*change.checks, last))

    async def _regress(self, change: Change, cause: Finding | None, **more: object) -> None:
        checks = (*change.checks, Check("failed", cause))
        await self._move(change, Stage.UNDOING, counts=True, checks=checks, cause=cause, **more)

    async def _move(
        self, change: Change, stage: Stage, counts: bool = False, **more: object
    ) -> None:
        """`counts` makes it a failure for the breaker. A stop or a rollback meanwhile wins."""
        async with self._core.store.transaction() as tx:
            stored = await Changes(tx).get(change.id)
            if stored.stage is not change.stage:
                return
            moved = await move(tx, stored, stage, **more)
            if stage is not stored.stage:
                await self._subject(moved).report(tx)
            if counts:
                await breaker.record_failure(tx, moved)
            elif stage is Stage.DONE:
                await breaker.record_success(tx, moved)

    def _subject(self, change: Change) -> Subject:
        return self._kinds[change.kind](self._core, change)


async def _undone(subject: Subject) -> Check:
    obstacle = await subject.undo()
    return Check("failed" if obstacle else "passed", obstacle)


async def _judged(gate: Awaitable[Check], why: str = "error") -> Check:
    """A gate that breaks down has not been passed."""
    try:
        return await gate
    except Exception as error:  # noqa: BLE001
        return Check("failed", explained(error, why))


def explained(error: Exception, why: str = "error") -> Finding:
    if isinstance(error, HostError):
        return Finding(why, str(error))
    log.error("a check broke down", exc_info=error)
    return Finding("error", repr(error))
