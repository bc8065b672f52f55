"""What an event counts for."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from router.records import Event

LEVELS = ("memory", "processes")  # these stand until the next; the rest add up
SUMS = (
    "awake",
    "refused",
    "handover",
    "session",
    "reset",
    "compaction",
    "delivered",
    "verdict",
    "wait",
    "run",
    "error",
    "drop",
    "cost",
    "closing",
    "quota",
)
TOKENS = ("input", "output", "cache_read", "cache_write")
GATEWAY = "Discord"


class Tally(NamedTuple):
    metric: str
    at: float
    project: str
    part: str = ""
    detail: str = ""
    value: float = 1


Count = tuple[str, object, object, object]  # a metric, a part, a detail and a value


def of(event: Event) -> Iterator[Tally]:
    for metric, part, detail, value in (*_of_work(event), *_of_health(event)):
        at = event.at if metric in LEVELS else event.at // 60 * 60
        yield Tally(metric, at, event.project, str(part), str(detail), float(str(value)))


def _of_work(event: Event) -> Iterator[Count]:
    match event.kind, event.data:
        case "handover", {"hash": handed, "accepted": due}:
            yield "handover", "intact" if handed == due else "altered" if handed else "lost", "", 1
        case (("session" | "compaction") as kind, _):
            yield kind, "", "", 1
        case "reset", {"why": why}:
            yield "reset", why, event.data.get("name", ""), 1
        case "delivered", {"tier": tier}:
            yield "delivered", tier, "", 1
        case "verdict", {"verdict": verdict}:
            yield "verdict", verdict, "", 1
        case "task", {"state": "running", "after": float(after)}:
            yield "wait", "queue", _rounded(after), 1
        case "task", {"state": "done" | "failed", "total": float(total)}:
            yield "wait", "total", _rounded(total), 1
        case "first_output", {"after": float(after)}:
            yield "wait", "first_output", _rounded(after), 1
        case "run", {"provider": provider} as used:
            yield "run", "", "", 1
            yield from (("cost", provider, k, used[k]) for k in ("cost", *TOKENS) if used.get(k))
        case "closing_failed", _:
            yield "closing", "closing", "", 1
        case "rule_unmet", {"rule": rule}:
            yield "closing", rule, "rule", 1


def _of_health(event: Event) -> Iterator[Count]:
    match event.kind, event.data:
        case "memory", {"book": book, "size": size, "cap": cap, "by": by}:
            is_told = by in ("user", "claude", "restored")  # with the level, in the reply
            for detail, value in (("size", size), ("cap", cap), ("told", int(is_told))):
                yield "memory", book, detail, value
        case "memory_refused", {"why": why}:
            yield "refused", why, "", 1
        case "outage", {"trouble": "quota", "provider": provider}:
            yield "quota", provider, "", int(not event.data.get("again"))
        case ("outage", {"trouble": cause}) | ("failure", {"cause": cause}):
            yield "error", cause, "", 1
        case (("crash" | "undelivered" | "stall") as kind, _):
            yield "error", "stalled" if kind == "stall" else kind, "", 1
        case "gateway", _:
            yield "drop", GATEWAY, "", int(event.text != "connected")
        case "probe", {"name": name}:
            yield "drop", name, "probe", int(bool(event.text))
        case "leftovers", groups:
            for group, names in groups.items():
                yield "processes", group, "", 0  # so that none is news too
                for name, count in Counter(str(names).splitlines()).items():
                    yield "processes", group, name, count


def _rounded(seconds: float) -> str:
    """To three digits, so that any number of waits makes few rows."""
    return f"{round(max(0, seconds)):.3g}"


def merged(tallies: Iterable[Tally]) -> list[Tally]:
    """One for each key."""
    values: defaultdict[tuple[str, float, str, str, str], float] = defaultdict(float)
    for tally in tallies:
        key = tally[:5]
        values[key] = tally.value + (0 if tally.metric in LEVELS else values[key])
    return [Tally(*key, value) for key, value in values.items()]
