"""Read-only runs that are no task's, such as a review. They obey breakers and slots as tasks do."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from relay import runs
from relay.host import LostError
from router.execution.outcomes import pause
from router.execution.providers import outages, probes, retry, selection
from router.model.records import Breaker, Lane, TaskState
from router.runtime.context import AppContext, SideRun
from router.store.database import Transaction
from router.store.signals import NEVER

NOT_HERE = "This run is read-only, and nobody can be asked. Go on without it."


@dataclass
class SideRunner:
    """`on_outage` is called once for each outage that is waited out."""

    app: AppContext
    lane: Lane
    routes: Sequence[runs.Provider]  # in order of preference
    on_outage: Callable[[Transaction, Breaker], Awaitable[None]]
    _told: set[str] = field(default_factory=set)
    _was_retried: bool = False

    async def run(self, spec: runs.RunSpec) -> runs.Outcome:
        """An outage is the outcome only where the user must mend it."""
        app, side = self.app, SideRun(self.lane.id, tuple(route.name for route in self.routes))
        async with app.store.transaction() as tx:
            for name in side.providers:  # the user may have mended it since
                if (await tx.breakers.of(name)).needs_user:
                    await retry.try_now(tx, name)
        app.side_runs.append(side)
        try:
            while isinstance(route := await self._turn(side), runs.Provider):
                fault = await probes.verify(app, self.lane.project, route, spec.cwd, wait=True)
                outcome: runs.Outcome | None = fault
                with suppress(LostError):  # it only reads, so it can be run again
                    outcome = fault or await self._attempt(replace(spec, provider=route))
                side.running_on = ""
                app.store.changed.notify()  # its slot is free
                if await self._is_worth_retrying(outcome, route.name):
                    await app.clock.sleep_until(app.clock.now() + pause(app.settings))
                elif outcome and not isinstance(outcome, runs.ProviderDown):
                    return outcome
            return route
        finally:
            app.side_runs.remove(side)
            app.store.changed.notify()

    async def _is_worth_retrying(self, outcome: runs.Outcome | None, provider: str) -> bool:
        """A rejection that nothing explains is tried once more, after a probe."""
        if not (isinstance(outcome, runs.Rejected) and outcome.cause == "unknown"):
            return False
        was_retried, self._was_retried = self._was_retried, True
        async with self.app.store.transaction() as tx:
            await probes.probe_again(tx, provider)
        return not was_retried

    async def _turn(self, side: SideRun) -> runs.Provider | runs.ProviderDown:
        """Wait for a provider that may be tried, and for a slot on it."""
        link = self.app.link_of(self.lane.project)
        while True:
            changed = self.app.store.changed.subscribe()
            async with self.app.store.transaction() as tx:
                states = []
                for name in side.providers:
                    states.append(await tx.breakers.of(name))
                    if not states[-1].failures:  # a blip is waited out, as it is for a task
                        break
                running = await tx.tasks.in_state(TaskState.RUNNING)
                is_up = [state.retry_at <= tx.now for state in states]
                if any(is_up):
                    route, wake_at = self.routes[is_up.index(True)], NEVER
                    is_away = link and link.state == "away"
                    if not is_away and selection.has_slot(self.app, route.name, running):
                        side.running_on = route.name
                        return route
                else:
                    state = min(states, key=lambda state: (state.needs_user, state.retry_at))
                    assert state.fault
                    if state.needs_user:
                        return state.fault
                    if state.failures and state.id not in self._told:
                        self._told.add(state.id)
                        await self.on_outage(tx, state)
                    elif self.lane.place:
                        await outages.ask_if_long(tx, state, self.lane.id, self.lane.place, None)
                    wake_at = state.retry_at
            await self.app.store.changed.wait(changed, wake_at)

    async def _attempt(self, spec: runs.RunSpec) -> runs.Outcome:
        app, name = self.app, spec.provider.name
        async with app.host_of(self.lane.project).run(replace(spec, read_only=True)) as run:
            async for event in run:
                if isinstance(event, runs.ApprovalWanted):
                    await run.send(runs.Refuse(event.id, NOT_HERE))
                elif isinstance(event, runs.Ended):
                    ended = event
        async with app.store.transaction() as tx:
            await tx.events.add_run(self.lane, name, ended)
            if isinstance(ended.outcome, runs.ProviderDown):
                await outages.record_failure(app.settings, tx, name, ended.outcome)
            elif isinstance(ended.outcome, runs.Answered):
                await outages.record_success(tx, name)
        return ended.outcome
