"""The board in Prometheus's text format."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from bot.web.board import Board
from router.features.observe.readings import Reading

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


def exposition(board: Board) -> str:
    families = {
        name: [f"# HELP hermes_router_{name} {about}", f"# TYPE hermes_router_{name} gauge"]
        for name, about in _HELP.items()
    }
    for name, value, labels in _samples(board):
        pairs = ",".join(f'{key}="{text.translate(_ESCAPES)}"' for key, text in labels.items())
        families[name].append(f"hermes_router_{name}{pairs and f'{{{pairs}}}'} {value:.10g}")
    return "".join(f"{line}\n" for lines in families.values() for line in lines)


def _samples(board: Board) -> Iterator[tuple[str, float, dict[str, str]]]:
    yield "gateway_connected", board.health.gateway == "connected", {}
    yield "waiting_for_user", len(board.waits) + board.open_proposals, {}
    yield "unsent_notices", board.unsent, {}
    for provider in board.health.providers:
        yield "provider_up", provider.state != "out", {"provider": provider.name}
    for name, presence in board.health.hosts.items():
        yield "host_up", presence == "here", {"host": name}
    for state, count in board.tasks.items():
        yield "tasks", count, {"state": state}
    for project in board.projects:
        yield "iterations", project.iterations, {"project": project.name}
        yield "active_iterations", project.active, {"project": project.name}
    for reading in board.readings:
        if reading.value is not None:
            yield "point", reading.value, {"point": reading.point, "unit": reading.unit}
            yield "point_anomaly", reading.state == "anomaly", {"point": reading.point}
        for part, value in _public_parts(reading).items():
            yield "point_part", value, {"point": reading.point, "part": part}


def _public_parts(reading: Reading) -> dict[str, float]:
    """Unmet rules are counted together, since an imported rule's id may be its author's words."""
    parts: defaultdict[str, float] = defaultdict(float)
    for part, value in reading.parts:
        is_rule = reading.point == "closing" and part != "closing"
        parts["rule" if is_rule else part] += value
    return parts
