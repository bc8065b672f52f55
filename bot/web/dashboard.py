"""How things stand, read once for a page, a health check or a scrape."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from relay.host import LinkStatus
from router.api import (
    AppContext,
    Breaker,
    LaneSummary,
    ProjectSummary,
    TaskState,
    WaitingItem,
    events,
    queries,
)
from router.features.observe import reports
from router.features.observe.indicators import Indicator
from router.features.proposals.store import Proposal, Proposals

LATEST_ITERATIONS, LATEST_PROPOSALS = 10, 15


@dataclass(frozen=True)
class ProviderStatus:
    name: str
    # `due`: it has met a brief fault, and has not yet been tried again.
    state: Literal["good", "untried", "due", "out"]
    model: str
    trouble: str | None
    message: str
    retry_at: float | None


@dataclass(frozen=True)
class Health:
    gateway: Literal["connecting", "connected", "disconnected"]
    providers: tuple[ProviderStatus, ...]
    hosts: dict[str, LinkStatus]

    @property
    def status(self) -> Literal["ok", "degraded", "down"]:
        out = [provider.state == "out" for provider in self.providers]
        if self.gateway != "connected" or all(out):
            return "down"
        is_host_out = any(status in ("away", "wrong_secret") for status in self.hosts.values())
        return "degraded" if any(out) or is_host_out else "ok"


@dataclass(frozen=True)
class Dashboard:
    health: Health
    indicators: tuple[Indicator, ...]
    waits: tuple[WaitingItem, ...]
    projects: tuple[ProjectSummary, ...]
    iterations: tuple[LaneSummary, ...]
    proposals: tuple[Proposal, ...]
    open_proposals: int
    tasks: dict[str, int]  # the unfinished ones, by state
    unsent: int


async def health(app: AppContext, started: float) -> Health:
    async with app.store.transaction() as tx:
        last = await tx.events.last(events.GatewayChanged)
        providers = tuple(
            [
                _provider(await tx.breakers.of(name), settings.model, tx.now)
                for name, settings in app.settings.every_provider.items()
            ]
        )
    hosts = {name: link.status for name, link in app.links.items()}
    if last is None or last.at < started:  # an earlier process's news
        return Health("connecting", providers, hosts)
    return Health("connected" if last.text == "connected" else "disconnected", providers, hosts)


def _provider(breaker: Breaker, model: str, now: float) -> ProviderStatus:
    name, fault = breaker.id, breaker.fault
    if fault is None:
        return ProviderStatus(name, "good" if breaker.good_at else "untried", model, None, "", None)
    if breaker.needs_user:
        return ProviderStatus(name, "out", model, fault.kind, fault.message, None)
    if breaker.failures:  # until something has succeeded, however often it is tried meanwhile
        next_try = breaker.retry_at if breaker.retry_at > now else None
        return ProviderStatus(name, "out", model, fault.kind, fault.message, next_try)
    return ProviderStatus(name, "due", model, fault.kind, fault.message, None)


async def read(app: AppContext, started: float) -> Dashboard:
    found, indicators = await health(app, started), await reports.current_indicators(app)
    async with app.store.transaction() as tx:
        census = await tx.tasks.census()
        return Dashboard(
            found,
            indicators,
            await queries.waits(tx),
            await queries.projects(tx),
            await queries.listings(tx, "", LATEST_ITERATIONS, 0),
            tuple(await Proposals(tx).recent(LATEST_PROPOSALS)),
            await queries.open_proposals(tx),
            {state.value: census[state] for state in TaskState if not state.finished},
            await tx.outbox.count(),
        )
