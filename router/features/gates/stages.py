"""The work of each stage of a change, and the choice of the next stage."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import anyio

from router.api import Clock
from router.features.gates import health
from router.features.gates.changes import (
    AwaitingDecision,
    Change,
    ChangeHandler,
    Check,
    Finding,
    NotYet,
    Sample,
    Stage,
    finding_for,
)

T = TypeVar("T")
MAX_TRIES = 3  # runs of the gates, if the target keeps moving during them


@dataclass
class StageRunner:
    """Runs a change's present stage. The result is in `change`, for the pipeline to store."""

    change: Change
    handler_for: Callable[[Change], ChangeHandler]
    clock: Clock
    save_progress: Callable[[Change], Awaitable[object]]
    has_failed: bool = False  # in a way that counts for the breaker

    @property
    def _handler(self) -> ChangeHandler:
        return self.handler_for(self.change)

    async def run(self) -> None:
        match self.change.stage:
            case Stage.WAITING:
                self.change = replace(self.change, stage=Stage.TRYING)
            case Stage.TRYING:
                await self._run_gates()
            case Stage.ACCEPTED:
                await self._take_baseline()
            case Stage.APPLYING:
                await self._apply()
            case Stage.DEPLOYING:
                if (check := await _run_check(self._handler.deploy())).stops:
                    self._start_undo(check.finding)
                else:
                    self.change = replace(self.change, stage=Stage.OBSERVING)
            case Stage.OBSERVING:
                await self._observe()
            case Stage.UNDOING:
                await self._undo()
            case Stage.REDEPLOYING:
                check = await _run_check(self._handler.deploy())
                self.change = replace(self.change, stage=Stage.UNDONE, undo_error=check.finding)
            case stage:
                raise AssertionError(f"there is nothing to run at the stage {stage}")

    async def _run_gates(self) -> None:
        """Run the first three gates, then sample the target's health as a baseline."""
        gates = ((self._snapshot, "no_snapshot"), (self._load, "error"), (self._smoke, "error"))
        self.change = replace(self.change, checks=())
        try:
            for gate, why in gates:
                await self.save_progress(self.change)
                check = await _run_check(gate(), why)
                self.change = replace(self.change, checks=(*self.change.checks, check))
                if check.stops:
                    self.has_failed = check.state == "failed"
                    self.change = replace(self.change, stage=Stage.FAILED)
                    return
        finally:
            with anyio.CancelScope(shield=True):
                await self._handler.clean_up()
        await self._take_baseline()

    async def _take_baseline(self) -> None:
        baseline = await _run_check(self._handler.sample())
        was_healthy = isinstance(baseline, NotYet) or not baseline.stops
        self.change = replace(self.change, stage=Stage.APPLYING, was_healthy=was_healthy)

    async def _snapshot(self) -> Check:
        self.change = replace(self.change, rollback=await self._handler.snapshot())
        return Check("passed")

    async def _load(self) -> Check:
        candidate, check = await self._handler.load()
        self.change = replace(self.change, candidate=candidate)
        return check

    async def _smoke(self) -> Check:
        return await self._handler.smoke()

    async def _apply(self) -> None:
        async def applied() -> Check:
            if isinstance(result := await self._handler.apply(), AwaitingDecision):
                return Check("unconfirmed")
            return Check("passed") if result else Check("unverified", Finding("moved"))

        change, check = self.change, await _run_check(applied(), "not_applied")
        if check.state == "passed":
            self.change = replace(change, stage=Stage.DEPLOYING)
        elif check.state == "unconfirmed":
            self.change = replace(change, stage=Stage.PROPOSED)
        elif not check.stops and change.tries + 1 < MAX_TRIES:
            self.change = replace(change, stage=Stage.TRYING, tries=change.tries + 1, checks=())
        else:
            # The user sees this as a failure of the third gate.
            checks = (*change.checks[:2], replace(check, state="failed"))
            self.change = replace(change, stage=Stage.FAILED, checks=checks)

    async def _observe(self) -> None:
        """Take one sample. Undo the change only if the target was healthy before it."""
        check = await _run_check(self._handler.sample())
        if isinstance(check, NotYet):
            self.change = replace(self.change, wake_at=check.until)
            return
        sample = Sample(self.clock.now(), check.finding if check.stops else None)
        samples = () if check.state == "unverified" else (*self.change.samples, sample)
        self.change = change = replace(self.change, samples=samples)
        verdict = health.verdict(samples)
        if samples and verdict is None:
            self.change = replace(change, wake_at=health.next_at(sample, self._handler.window))
        elif verdict == "failing" and change.was_healthy:
            self._start_undo(Finding("regression"))
        else:
            last = Check("unverified", Finding("was_failing")) if check.stops else check
            self.change = replace(change, stage=Stage.DONE, checks=(*change.checks, last))

    def _start_undo(self, cause: Finding | None) -> None:
        self.has_failed = True
        checks = (*self.change.checks, Check("failed", cause))
        self.change = replace(self.change, stage=Stage.UNDOING, checks=checks, cause=cause)

    async def _undo(self) -> None:
        async def undone() -> Check:
            if isinstance(result := await self._handler.undo(), AwaitingDecision):
                return Check("unconfirmed")
            return Check("failed" if result else "passed", result)

        check = await _run_check(undone())
        stages = {"passed": Stage.REDEPLOYING, "unconfirmed": Stage.UNDO_PROPOSED}
        stage = stages.get(check.state, Stage.STUCK)
        self.change = replace(self.change, stage=stage, undo_error=check.finding)


async def _run_check(gate: Awaitable[T], why: str = "error") -> T | Check:
    """Await a check. An exception makes it a failed one."""
    try:
        return await gate
    except Exception as error:  # noqa: BLE001
        return Check("failed", finding_for(error, why))
