"""Chooses the provider for a run, by preference, breaker state and free slots."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from relay.runs import Provider, ProviderDown
from router.model.records import Breaker, Lane, Task
from router.model.settings import Settings
from router.runtime.context import AppContext
from router.store.database import Transaction


def permitted(settings: Settings, lane: Lane) -> tuple[str, ...]:
    """The providers that the user may switch this lane to."""
    return settings.project(lane.project).providers or tuple(settings.every_provider)


def candidate_providers(settings: Settings, lane: Lane) -> list[str]:
    """The providers that may get this lane's code, in order of preference."""
    chosen = [lane.provider] if lane.provider in permitted(settings, lane) else []
    if named := settings.project(lane.project).providers:
        return list(dict.fromkeys([*chosen, *named]))
    return chosen or list(settings.every_provider)[:1]


def provider_route(settings: Settings, lane: Lane, name: str) -> Provider:
    """How to reach a provider. The lane's chosen model applies only on its preferred provider."""
    provider = settings.every_provider[name].route
    is_preferred = name == candidate_providers(settings, lane)[0]
    return replace(provider, model=lane.model) if lane.model and is_preferred else provider


@dataclass(frozen=True)
class Unavailable:
    """No provider may be tried now. This is the one to wait for, and why it is down."""

    breaker: Breaker
    fault: ProviderDown


async def choose(tx: Transaction, names: Sequence[str]) -> Breaker | Unavailable:
    """The breaker of the first of these providers that may be tried now.

    If none may, the one to wait for is the soonest of those that can recover without the user.
    """
    down = []
    for name in names:
        state = await tx.breakers.of(name)
        if state.retry_at <= tx.now:
            return state
        down.append(state)
        if not state.failures:  # a brief error is waited out: it is no reason to change provider
            break
    soonest = min(down, key=lambda state: (state.needs_user, state.retry_at))
    assert soonest.fault
    return Unavailable(soonest, soonest.fault)


def has_slot(app: AppContext, provider: str, running: Sequence[Task]) -> bool:
    """Whether one more run fits within the provider's and the overall `max_parallel`.

    A side run on another program, such as Codex, neither needs a slot nor takes one.
    """
    configured = app.settings.every_provider
    taken = [task.provider for task in running]
    taken += [name for name in app.side_runs.providers_in_use() if name in configured]
    return provider not in configured or (
        taken.count(provider) < configured[provider].max_parallel
        and len(taken) < app.settings.claude.max_parallel
    )
