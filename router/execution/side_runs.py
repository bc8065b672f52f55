"""Read-only runs outside any task, such as reviews. They obey breakers and slots like tasks."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from relay import runs
from relay.host import LostError
from router.execution.outcomes import retry_delay
from router.execution.providers import outages, probes, retry, selection
from router.model.records import Breaker, Lane, TaskState
from router.runtime.context import AppContext
from router.runtime.state import SideRun
from router.store.database import Transaction
from router.store.signals import NEVER

READ_ONLY_REFUSAL = "This run is read-only, and nobody can be asked. Continue without it."


@dataclass
class SideRunner:
    """Makes one side run. `on_outage` is called once for each provider that it waits for."""

    app: AppContext
    lane: Lane
    routes: Sequence[runs.Provider]  # in order of preference
    on_outage: Callable[[Transaction, Breaker], Awaitable[None]]
    on_delay: Callable[[Transaction, Breaker], Awaitable[None]] | None = None  # as the wait goes on
    _reported: set[str] = field(default_factory=set)
    _was_retried: bool = False

    async def run(self, spec: runs.RunSpec) -> runs.Outcome:
        """Run to the end, waiting through outages. One that needs the user is returned."""
        app, side_run = self.app, SideRun(self.lane.id, tuple(route.name for route in self.routes))
        async with app.store.transaction() as tx:
            for name in side_run.providers:  # the user may have fixed it since
                if (await tx.breakers.of(name)).needs_user:
                    await retry.try_now(tx, name)
        try:
            with app.side_runs.register(side_run):
                return await self._run_with_retries(side_run, spec)
        finally:
            app.store.changed.notify()

    async def _run_with_retries(self, side_run: SideRun, spec: runs.RunSpec) -> runs.Outcome:
        app, checkout = self.app, self.lane.workspace.project
        while isinstance(route := await self._wait_for_provider(side_run), runs.Provider):
            fault = await probes.verify(app, self.lane.project, route, checkout, wait=True)
            outcome: runs.Outcome | None = fault
            with suppress(LostError):  # it only reads, so it can be run again
                outcome = fault or await self._attempt(replace(spec, provider=route))
            side_run.running_on = ""
            app.store.changed.notify()  # its slot is free
            if await self._is_worth_retrying(outcome, route.name):
                await app.clock.sleep_until(app.clock.now() + retry_delay(app.settings))
            elif outcome and not isinstance(outcome, runs.ProviderDown):
                return outcome
        return route

    async def _is_worth_retrying(self, outcome: runs.Outcome | None, provider: str) -> bool:
        """Whether this is the first unexplained rejection, which is retried after a probe."""
        if not (isinstance(outcome, runs.Rejected) and outcome.cause == "unknown"):
            return False
        was_retried, self._was_retried = self._was_retried, True
        async with self.app.store.transaction() as tx:
            await probes.require_probe(tx, provider)
        return not was_retried

    async def _wait_for_provider(self, side_run: SideRun) -> runs.Provider | runs.ProviderDown:
        """Wait for a provider and take a slot on it, or return an outage that needs the user."""
        link = self.app.link_of(self.lane.project)
        while True:
            changed, wake_at = self.app.store.changed.subscribe(), NEVER
            async with self.app.store.transaction() as tx:
                choice = await selection.choose(tx, side_run.providers)
                if isinstance(choice, selection.Unavailable):
                    if choice.breaker.needs_user:
                        return choice.fault
                    await self._report_outage(tx, choice.breaker)
                    wake_at = choice.breaker.retry_at
                elif not (link and link.state == "away"):
                    running = await tx.tasks.in_state(TaskState.RUNNING)
                    if selection.has_slot(self.app, choice.id, running):
                        side_run.running_on = choice.id
                        return self.routes[side_run.providers.index(choice.id)]
            await self.app.store.changed.wait(changed, wake_at)

    async def _report_outage(self, tx: Transaction, state: Breaker) -> None:
        if state.failures and self.on_delay:
            await self.on_delay(tx, state)
        if state.failures and state.id not in self._reported:
            self._reported.add(state.id)
            await self.on_outage(tx, state)
        elif self.lane.place:
            await outages.ask_if_long(tx, state, self.lane.id, self.lane.place, None)

    async def _attempt(self, spec: runs.RunSpec) -> runs.Outcome:
        app, name = self.app, spec.provider.name
        spec = replace(spec, read_only=True, may_ask=False)
        async with app.host_of(self.lane.project).run(spec) as run:
            async for event in run:
                if isinstance(event, runs.ApprovalWanted):
                    await run.send(runs.Refuse(event.id, READ_ONLY_REFUSAL))
                elif isinstance(event, runs.Ended):
                    ended = event
        async with app.store.transaction() as tx:
            await tx.events.add_run(self.lane, name, ended)
            if isinstance(ended.outcome, runs.ProviderDown):
                await outages.record_failure(app.settings, tx, name, ended.outcome)
            elif isinstance(ended.outcome, runs.Answered):
                await outages.record_success(tx, name)
        return ended.outcome
