"""Collects the router's current state for the front page, `/healthz` and `/metrics`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from bot.web.view import Site
from relay.host import LinkStatus
from router.api import Agenda, Breaker, Settings, current_agenda, queries
from router.features.delivery.review import CODEX
from router.features.observe import reports
from router.features.observe.indicators import Indicator
from router.features.proposals import api as proposals
from router.features.proposals.proposal import Proposal

LATEST_ITERATIONS = 10


@dataclass(frozen=True)
class ProviderStatus:
    name: str
    # `due`: it had a brief error, and has not been tried since.
    state: Literal["good", "untried", "due", "out"]
    model: str
    outage: str | None  # its kind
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
        can_code = any(one.state != "out" and one.name != CODEX for one in self.providers)
        if self.gateway != "connected" or not can_code:
            return "down"
        is_host_out = any(status in ("away", "wrong_secret") for status in self.hosts.values())
        return "degraded" if any(out) or is_host_out else "ok"

    def as_json(self) -> dict[str, object]:
        """The body of `/healthz`. It omits error messages, which may quote a request or account."""
        providers = [
            {
                "name": one.name,
                "state": one.state,
                "model": one.model,
                "trouble": one.outage,
                "retry_at": one.retry_at,
            }
            for one in self.providers
        ]
        return {
            "status": self.status,
            "gateway": self.gateway,
            "providers": providers,
            "hosts": self.hosts,
        }


@dataclass(frozen=True)
class Dashboard:
    health: Health
    agenda: Agenda
    overview: queries.WorkOverview
    indicators: tuple[Indicator, ...]
    proposals: tuple[Proposal, ...]


async def read(site: Site) -> Dashboard:
    """Secrets are masked."""
    app = site.app
    found = Dashboard(
        await health(site),
        await current_agenda(app),
        await queries.overview(app.store, LATEST_ITERATIONS),
        await reports.current_indicators(app),
        await proposals.recent(app),
    )
    return site.mask(found)


async def health(site: Site) -> Health:
    """Secrets are masked. A gateway state that an earlier process recorded is ignored."""
    app, settings = site.app, site.app.settings
    models = {name: provider.model for name, provider in settings.every_provider.items()}
    models[CODEX] = settings.review.model
    found = await queries.connections(app.store, site.started, models)
    providers = tuple(
        _provider(one, models[one.id], found.now)
        for one in found.breakers
        if one.id != CODEX or _reviews_with_codex(settings, one)
    )
    hosts = {name: link.status for name, link in app.links.items()}
    return site.mask(Health(found.gateway, providers, hosts))


def _reviews_with_codex(settings: Settings, breaker: Breaker) -> bool:
    """With `auto`, Codex reviews only where it is installed, which its first review shows."""
    chosen = {settings.review.reviewer, *(one.reviewer for one in settings.projects.values())}
    was_used = settings.review.reviewer == "auto" and breaker != Breaker(CODEX)
    return settings.features.delivery and ("codex" in chosen or was_used)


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
