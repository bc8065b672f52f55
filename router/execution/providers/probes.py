"""Checks before a run that the agent starts and that its provider answers."""

from __future__ import annotations

import math
from dataclasses import replace

from relay.runs import CannotRun, OutageKind, Provider, ProviderDown
from router.execution.providers import outages
from router.runtime.context import AppContext
from router.store.database import Transaction


async def verify(
    app: AppContext,
    project: str,
    provider: Provider,
    cwd: str,
    *,
    wait: bool,
    any_pass_counts: bool = False,
) -> CannotRun | ProviderDown | None:
    """Probe the agent's program and then the provider. Returns the fault, if there is one.

    The provider's probe is skipped within `probe_ttl` of a success with no error since, or with
    `any_pass_counts` however old that is. Concurrent callers take turns, and so share the first
    one's result. `cwd` must not be a worktree: even a probe runs the credential helpers that its
    directory's settings name.
    """
    name, host = provider.name, app.host_of(project, wait=wait)
    machine = app.settings.project(project).host
    async with app.probes.lock(machine, name):
        async with app.store.transaction() as tx:
            state = await tx.breakers.of(name)
        if state.retry_at > tx.now:
            return state.fault
        fault = await host.probe_local(provider)
        # The breaker does not know on which machine things went well.
        good_at = state.good_at
        if good_at and app.links:
            good_at = app.probes.last_pass(machine, name)
        ttl = math.inf if any_pass_counts else app.settings.claude.probe_ttl
        if fault is None and good_at and tx.now - good_at < ttl:
            return None
        fault = fault or await host.probe_provider(provider, cwd)
        if machine and isinstance(fault, ProviderDown) and fault.kind is OutageKind.ACCOUNT:
            # That machine has a key or a login of its own.
            return CannotRun("refused", f"{machine}: {fault.message}\n{fault.command}".strip())
        async with app.store.transaction() as tx:
            if isinstance(fault, ProviderDown):
                await outages.record_failure(app.settings, tx, name, fault)
            elif fault is None and await tx.breakers.of(name) == state:
                app.probes.record_pass(machine, name, tx.now)
                await tx.breakers.put(replace(state, good_at=tx.now))
        return fault


async def require_probe(tx: Transaction, name: str) -> None:
    """Make the next run on this provider probe it first."""
    await tx.breakers.put(replace(await tx.breakers.of(name), good_at=None))
