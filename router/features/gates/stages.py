"""What is done at each stage of a change, and which stage comes of it."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

import anyio

from relay.host import HostError
from router.api import Clock
from router.features.gates import health
from router.features.gates.changes import Change, ChangeHandler, Check, Finding, Sample, Stage

log = logging.getLogger(__name__)

MAX_TRIES = 3  # where the target keeps moving under the trial


@dataclass
class StageRunner:
    """One stage's work. It changes `change`, which the keeper then stores."""

    change: Change
    subject_of: Callable[[Change], ChangeHandler]
    clock: Clock
    show: Callable[[Change], Awaitable[object]]  # stores progress within the stage
    has_failed: bool = False  # in a way that counts for the breaker

    @property
    def _subject(self) -> ChangeHandler:
        return self.subject_of(self.change)

    async def take(self) -> None:
        match self.change.stage:
            case Stage.WAITING:
                self.change = replace(self.change, stage=Stage.TRYING)
            case Stage.TRYING:
                await self._try()
            case Stage.APPLYING:
                await self._apply()
            case Stage.DEPLOYING:
                if (check := await _judged(self._subject.deploy())).stops:
                    self._regress(check.finding)
                else:
                    self.change = replace(self.change, stage=Stage.OBSERVING)
            case Stage.OBSERVING:
                await self._observe()
            case Stage.UNDOING:
                check = await _judged(self._undo())
                stage = Stage.STUCK if check.stops else Stage.REDEPLOYING
                self.change = replace(self.change, stage=stage, setback=check.finding)
            case _:
                check = await _judged(self._subject.deploy())
                self.change = replace(self.change, stage=Stage.UNDONE, setback=check.finding)

    async def _try(self) -> None:
        gates = ((self._snapshot, "no_snapshot"), (self._load, "error"), (self._smoke, "error"))
        self.change = replace(self.change, checks=())
        try:
            for gate, why in gates:
                await self.show(self.change)
                check = await _judged(gate(), why)
                self.change = replace(self.change, checks=(*self.change.checks, check))
                if check.stops:
                    self.has_failed = check.state == "failed"
                    self.change = replace(self.change, stage=Stage.FAILED)
                    return
        finally:
            with anyio.CancelScope(shield=True):
                await self._subject.tidy()
        baseline = await _judged(self._subject.sample())
        self.change = replace(self.change, stage=Stage.APPLYING, was_healthy=not baseline.stops)

    async def _snapshot(self) -> Check:
        self.change = replace(self.change, rollback=await self._subject.snapshot())
        return Check("passed")

    async def _load(self) -> Check:
        candidate, check = await self._subject.load()
        self.change = replace(self.change, candidate=candidate)
        return check

    async def _smoke(self) -> Check:
        return await self._subject.smoke()

    async def _apply(self) -> None:
        async def applied() -> Check:
            has_moved = not await self._subject.apply()
            return Check("unverified", Finding("moved")) if has_moved else Check("passed")

        change, check = self.change, await _judged(applied(), "not_applied")
        if check.state == "passed":
            self.change = replace(change, stage=Stage.DEPLOYING)
        elif not check.stops and change.tries + 1 < MAX_TRIES:
            self.change = replace(change, stage=Stage.TRYING, tries=change.tries + 1, checks=())
        else:
            checks = (*change.checks[:2], replace(check, state="failed"))
            self.change = replace(change, stage=Stage.FAILED, checks=checks)

    async def _observe(self) -> None:
        check = await _judged(self._subject.sample())
        sample = Sample(self.clock.now(), check.finding if check.stops else None)
        samples = () if check.state == "unverified" else (*self.change.samples, sample)
        self.change = change = replace(self.change, samples=samples)
        verdict = health.verdict(samples)
        if samples and verdict is None:
            self.change = replace(change, wake_at=health.next_at(sample, self._subject.window))
        elif verdict == "failing" and change.was_healthy:
            self._regress(Finding("regression"))
        else:
            last = Check("unverified", Finding("was_failing")) if check.stops else check
            self.change = replace(change, stage=Stage.DONE, checks=(*change.checks, last))

    def _regress(self, cause: Finding | None) -> None:
        checks, self.has_failed = (*self.change.checks, Check("failed", cause)), True
        self.change = replace(self.change, stage=Stage.UNDOING, checks=checks, cause=cause)

    async def _undo(self) -> Check:
        obstacle = await self._subject.undo()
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
