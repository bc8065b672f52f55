"""Renders `/metrics` in Prometheus's text format."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from bot.web.dashboard import Dashboard
from router.features.observe.indicators import Indicator

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_HELP = {
    "gateway_connected": "Whether the bot is connected to Discord.",
    "provider_up": "0 while the provider is out.",
    "host_up": "Whether another machine's worker answers.",
    "tasks": "Unfinished tasks.",
    "iterations": "Iterations in any state.",
    "active_iterations": "Iterations that are neither archived nor merged.",
    "waiting_for_user": "Questions, held tasks, open proposals and the like.",
    "unsent_notices": "Notices that Discord does not have yet.",
    "point": "An observation point's value. Absent when there is no data.",
    "point_part": "A point's value by class, project or provider.",
    "point_anomaly": "Whether a point is past its threshold.",
}


def exposition(dashboard: Dashboard) -> str:
    families = {
        name: [f"# HELP hermes_router_{name} {about}", f"# TYPE hermes_router_{name} gauge"]
        for name, about in _HELP.items()
    }
    for name, value, labels in _samples(dashboard):
        pairs = ",".join(f'{key}="{text.translate(_ESCAPES)}"' for key, text in labels.items())
        selector = "{" + pairs + "}" if pairs else ""
        families[name].append(f"hermes_router_{name}{selector} {value:.10g}")
    return "".join(f"{line}\n" for lines in families.values() for line in lines)


def _samples(dashboard: Dashboard) -> Iterator[tuple[str, float, dict[str, str]]]:
    overview = dashboard.overview
    yield "gateway_connected", dashboard.health.gateway == "connected", {}
    yield "waiting_for_user", len(dashboard.agenda.waiting), {}
    yield "unsent_notices", overview.unsent, {}
    for provider in dashboard.health.providers:
        yield "provider_up", provider.state != "out", {"provider": provider.name}
    for name, presence in dashboard.health.hosts.items():
        yield "host_up", presence == "here", {"host": name}
    for state, count in overview.tasks.items():
        yield "tasks", count, {"state": state}
    for project in overview.projects:
        yield "iterations", project.iterations, {"project": project.name}
        yield "active_iterations", project.active, {"project": project.name}
    for indicator in dashboard.indicators:
        if indicator.value is not None:
            yield "point", indicator.value, {"point": indicator.name, "unit": indicator.unit}
            yield "point_anomaly", indicator.state == "anomaly", {"point": indicator.name}
        for part, value in _public_parts(indicator).items():
            yield "point_part", value, {"point": indicator.name, "part": part}


def _public_parts(indicator: Indicator) -> dict[str, float]:
    """The parts, with unmet rules added together: a rule's id may quote private text."""
    parts: defaultdict[str, float] = defaultdict(float)
    for part, value in indicator.parts:
        is_rule = indicator.name == "closing" and part != "closing"
        parts["rule" if is_rule else part] += value
    return parts
