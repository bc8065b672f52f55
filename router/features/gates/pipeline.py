"""The worker that takes changes through their stages. Each step is stored, to survive restarts."""

from __future__ import annotations

from collections.abc import Mapping

from router.api import AppContext, Feature, KeyedWorkerPool, Transaction
from router.features.gates import api, breaker
from router.features.gates.changes import (
    ENDED,
    QUEUED,
    Change,
    ChangeHandler,
    HandlerFactory,
    Stage,
)
from router.features.gates.stages import StageRunner
from router.features.gates.store import Changes

_AFTER_RESTORE = {
    Stage.DEPLOYING: Stage.DONE,
    Stage.OBSERVING: Stage.DONE,
    Stage.UNDOING: Stage.STUCK,
    Stage.REDEPLOYING: Stage.UNDONE,
}
_ACTIVITY = {Stage.OBSERVING: "observing", Stage.UNDOING: "undoing", Stage.REDEPLOYING: "undoing"}


def feature(handlers: Mapping[str, HandlerFactory]) -> Feature:
    """`handlers` has one entry for each kind of change."""
    return Feature(
        workers=[lambda app: GatePipeline(app, handlers).serve()],
        after_restore=_end_all,
        background_work=_GateWork(),
    )


async def _end_all(_app: AppContext, tx: Transaction) -> list[int]:
    """After a backup is restored, end each open change, and apply, deploy or undo nothing more.

    Returns the places of the changes that it ended.
    """
    changes = [c for name in await Changes(tx).targets() for c in await Changes(tx).open_on(name)]
    for change in changes:
        await Changes(tx).move(change, _AFTER_RESTORE.get(change.stage, Stage.STOPPED))
    return [change.place for change in changes]


class _GateWork:
    """Lets `status` show a lane's changes, and `stop` end them."""

    stop = staticmethod(api.stop_unapplied)

    async def doing(self, tx: Transaction, lane: int) -> str:
        stages = (c.stage for c in await Changes(tx).of_lane(lane) if c.stage not in ENDED)
        return next((_ACTIVITY.get(stage, "merging") for stage in stages), "")


class GatePipeline:
    """Runs one worker for each target that has an open change."""

    def __init__(self, app: AppContext, handlers: Mapping[str, HandlerFactory]) -> None:
        self._app, self._handlers = app, handlers

    async def serve(self) -> None:
        await KeyedWorkerPool(self._app.store.changed, self._due, self._work).serve()

    async def _due(self) -> list[str]:
        async with self._app.store.transaction() as tx:
            return await Changes(tx).targets()

    async def _work(self, target: str) -> None:
        """Run the target's changes until none is open. A queued one waits for those that began."""
        signal = self._app.store.changed
        while True:
            changed = signal.subscribe()
            async with self._app.store.transaction() as tx:
                changes = await Changes(tx).open_on(target)
                begun = [(c.wake_at, c) for c in changes if c.stage not in QUEUED]
                turns = begun or [(await breaker.opens_at(tx, c), c) for c in changes]
            if not turns:
                return
            due, change = min(turns, key=lambda turn: max(turn[0], tx.now))
            await (signal.wait(changed, due) if due > tx.now else self._step(change))

    async def _step(self, change: Change) -> None:
        async def was_stopped() -> bool:
            async with self._app.store.transaction() as tx:
                return (await Changes(tx).get(change.id)).stage is Stage.STOPPED

        async def run() -> None:
            await runner.run()
            await self._save(change, runner.change, has_failed=runner.has_failed)

        runner = StageRunner(
            change, self._handler, self._app.clock, lambda c: self._save(change, c)
        )
        await self._app.store.changed.unless(was_stopped, run())

    async def _save(self, before: Change, after: Change, *, has_failed: bool = False) -> None:
        """Store a step's result, unless the change was stopped or rolled back meanwhile."""
        async with self._app.store.transaction() as tx:
            stored = await Changes(tx).get(before.id)
            if stored.stage is not before.stage:
                return
            fields = {k: v for k, v in vars(after).items() if k not in ("id", "stage")}
            await Changes(tx).move(stored, after.stage, **fields)
            if after.stage is not before.stage:
                await self._handler(after).report(tx)
            if has_failed:
                await breaker.record_failure(tx, after)
            elif after.stage is Stage.DONE:
                await breaker.record_success(tx, after)

    def _handler(self, change: Change) -> ChangeHandler:
        return self._handlers[change.kind](self._app, change)
