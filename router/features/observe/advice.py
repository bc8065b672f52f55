"""Chooses the change to propose for an anomaly."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from router.api import Settings, Transaction, format_duration, keys
from router.features.observe.anomalies import Anomaly
from router.features.observe.setting_change import is_valid
from router.features.proposals import api as proposals
from router.features.proposals.proposal import CatalogueText, Proposal

ProposedChange = tuple[str, dict[str, str]]  # the name of a proposal action, and its arguments
# Matches a shell command that leaves a process in the background.
_DETACHING = r"\b(nohup|setsid|disown)\b|(^|[^&>|])&\s*($|[^&>\s])"


def setting_for(settings: Settings, anomaly: Anomaly) -> tuple[str, str] | None:
    """The key and the new value of a setting that could help, if there is one."""
    claude, lifetimes = settings.claude, settings.lifetimes
    match anomaly.why, anomaly.subject, anomaly.detail:
        case "sessions", _, "idle":
            return "lifetimes.session_idle", format_duration(2 * lifetimes.session_idle)
        case "sessions", _, "max":
            return "lifetimes.session_max", format_duration(2 * lifetimes.session_max)
        case "latency", _, "queue":
            return "claude.max_parallel", str(claude.max_parallel + 1)
        case "errors", "stalled", _:
            return "claude.stall_after", format_duration(2 * claude.stall_after)
        case "errors", "overran", _:
            return "claude.max_run", format_duration(2 * claude.max_run)
        case "errors", "down", _:
            return "backoff.max", format_duration(2 * settings.backoff.max)
        case ("errors", "busy", _) | ("quota", _, _):
            return "claude.max_parallel", str(claude.max_parallel - 1)
        case "cost", _, _ if lifetimes.session_max >= 2 * lifetimes.session_idle:
            # A long session's whole history is paid for again at every turn.
            return "lifetimes.session_max", format_duration(lifetimes.session_max / 2)
    return None


@dataclass(frozen=True)
class Adviser:
    translate: Callable[[Settings, CatalogueText], str]  # in the user's language
    # Takes a memory file's name and the evidence.
    make_room: Callable[[Transaction, str, CatalogueText], Awaitable[Proposal | None]]

    async def advise(
        self, settings: Settings, tx: Transaction, anomaly: Anomaly
    ) -> Proposal | None:
        """Propose a memory edit, a setting or a rule. If none fits, ask Claude to look into it."""
        if anomaly.indicator == "memory":
            return await self.make_room(tx, anomaly.subject, anomaly.evidence)
        channel = await tx.bindings.default_channel(anomaly.project)
        project = (await tx.bindings.get(channel)).project if channel else ""
        changes = (
            self._setting(settings, anomaly),
            self._rule(settings, anomaly),
            self._request(settings, anomaly, project),
        )
        for change in filter(None, changes):
            proposal = Proposal(anomaly.indicator, anomaly.target, anomaly.evidence, *change)
            if not await proposals.is_ruled_out(tx, proposal):
                return proposal
        return None

    def _setting(self, settings: Settings, anomaly: Anomaly) -> ProposedChange | None:
        if not ((found := setting_for(settings, anomaly)) and is_valid(settings, *found)):
            return None
        key, value = found
        return "setting", {"key": key, "old": keys.value_of(settings, key), "new": value}

    def _rule(self, settings: Settings, anomaly: Anomaly) -> ProposedChange | None:
        if not (settings.features.rules and anomaly.indicator == "processes"):
            return None
        return "rule", {
            "text": self.translate(settings, CatalogueText("advice.rule.processes")),
            "match": _DETACHING,
        }

    def _request(self, settings: Settings, anomaly: Anomaly, project: str) -> ProposedChange | None:
        parts = (anomaly.evidence, CatalogueText(f"advice.request.{anomaly.indicator}"))
        title = self.translate(settings, CatalogueText(f"point.{anomaly.indicator}"))
        text = "\n".join(self.translate(settings, part) for part in parts)
        change = {"project": project, "title": title, "text": text}
        return ("request", change) if project else None
