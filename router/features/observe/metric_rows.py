"""Converts each event into the metric rows that it contributes to."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from router.api import EventRecord, events

# A level keeps its value until the next row replaces it. The rows of a sum are added up.
LEVELS = ("memory", "processes")
SUMS = (
    "awake",  # marks a day on which the router ran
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


class MetricRow(NamedTuple):
    """A metric's value at one time. `part` and `detail` are labels that break it down."""

    metric: str
    at: float
    project: str
    part: str = ""
    detail: str = ""
    value: float = 1


Count = tuple[str, str, str, float]  # a metric, a part, a detail and a value


def from_event(record: EventRecord) -> Iterator[MetricRow]:
    """The rows for one event. A sum's time is rounded down to the minute, to make fewer rows."""
    for metric, part, detail, value in (*_work_counts(record.event), *_health_counts(record.event)):
        at = record.at if metric in LEVELS else record.at // 60 * 60
        yield MetricRow(metric, at, record.project, part, detail, value)


def _work_counts(event: events.Event) -> Iterator[Count]:
    match event:
        case events.RequestHandedOver(digest=""):
            yield "handover", "lost", "", 1
        case events.RequestHandedOver(digest, accepted):
            yield "handover", "intact" if digest == accepted else "altered", "", 1
        case events.SessionBegun():
            yield "session", "", "", 1
        case events.SessionCompacted():
            yield "compaction", "", "", 1
        case events.SessionEnded(why=why, name=name):
            yield "reset", why, name, 1
        case events.WorkDelivered(tier=tier):
            yield "delivered", tier, "", 1
        case events.VerdictGiven(verdict=verdict):
            yield "verdict", verdict, "", 1
        case events.TaskMoved("running", after=after):
            yield "wait", "queue", _rounded(after), 1
        case events.TaskMoved("done" | "failed", total=total) if total is not None:
            yield "wait", "total", _rounded(total), 1
        case events.FirstOutput(after=after):
            yield "wait", "first_output", _rounded(after), 1
        case events.RunEnded():
            yield "run", "", "", 1
            used = (event.cost, event.input, event.output, event.cache_read, event.cache_write)
            for kind, amount in zip(("cost", *TOKENS), used, strict=True):
                if amount:
                    yield "cost", event.provider, kind, amount
        case events.ClosingCheckFailed():
            yield "closing", "closing", "", 1
        case events.RuleUnmet(rule=rule):
            yield "closing", rule, "rule", 1


def _health_counts(event: events.Event) -> Iterator[Count]:
    match event:
        case events.MemoryWritten(file, size, cap, by):
            # The reply to such a write already says how full the file is.
            reported = by in ("user", "claude", "restored")
            for detail, value in (("size", size), ("cap", cap), ("told", int(reported))):
                yield "memory", file, detail, value
        case events.MemoryWriteRefused(why=why):
            yield "refused", why, "", 1
        case events.OutageSeen(kind="quota", provider=provider, again=again):
            yield "quota", provider, "", int(not again)
        case events.OutageSeen(kind=cause) | events.FailureReported(cause=cause):
            yield "error", cause, "", 1
        case events.RunCrashed():
            yield "error", "crash", "", 1
        case events.RunStalled():
            yield "error", "stalled", "", 1
        case events.NoticeUndelivered():
            yield "error", "undelivered", "", 1
        case events.GatewayChanged(state):
            yield "drop", GATEWAY, "", int(state != "connected")
        case events.ProbeRun(fault, name):
            yield "drop", name, "probe", int(bool(fault))
        case events.LeftoversCounted(browsers, others):
            for group, names in (("browsers", browsers), ("others", others)):
                yield "processes", group, "", 0  # records an empty group too
                for name, count in Counter(names.splitlines()).items():
                    yield "processes", group, name, count


def _rounded(seconds: float) -> str:
    """Round to three significant digits, so that any number of waits makes few rows."""
    return f"{round(max(0, seconds)):.3g}"


def merge_rows(rows: Iterable[MetricRow]) -> list[MetricRow]:
    """Combine rows that differ only in value: sums are added, and a level keeps its last."""
    values: defaultdict[tuple[str, float, str, str, str], float] = defaultdict(float)
    for row in rows:
        key = row[:5]
        values[key] = row.value + (0 if row.metric in LEVELS else values[key])
    return [MetricRow(*key, value) for key, value in values.items()]
