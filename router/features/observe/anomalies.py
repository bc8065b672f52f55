"""Checks a snapshot of the metrics against the limits in `[observe.limits]`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Annotated, Literal, cast

from relay.stored_names import stored_as
from router.api import DAY, HOUR, WEEK, Limits
from router.features.observe import indicators
from router.features.observe.indicators import IndicatorName
from router.features.observe.metric_rows import MetricRow
from router.features.observe.snapshot import MetricsSnapshot
from router.features.proposals.proposal import CatalogueText

VIOLATIONS = ("secret", "project", "malformed", "no_reason")  # the other refusals break no rule
MIN_REVIEWS = 3

# Each begins with the name of its indicator.
AnomalyKind = Literal[
    "memory_growth",
    "memory_full",
    "writes",
    "delegation",
    "sessions",
    "reviews",
    "latency",
    "errors",
    "links_gateway",
    "links_probe",
    "cost",
    "closing_check",
    "closing_rule",
    "processes_browsers",
    "processes_others",
    "quota",
]


@dataclass(frozen=True)
class Anomaly:
    """A value that is past its limit."""

    why: AnomalyKind
    value: float
    limit: float
    subject: str = ""  # a file, an iteration, a class, a probe, a rule or a provider
    project: str = ""
    detail: str = ""  # this may change within an episode
    # Whether another notice has told the user, so that no alert is needed.
    already_reported: Annotated[bool, stored_as("is_told")] = False

    @property
    def indicator(self) -> IndicatorName:
        return cast(IndicatorName, self.why.partition("_")[0])

    @property
    def target(self) -> str:
        """A key that is the same every time this anomaly is found."""
        # Only these are counted per project. For the rest, `project` is where it is most seen.
        project = self.project if self.indicator in ("sessions", "reviews", "closing") else ""
        return f"{self.why}:{project}:{self.subject}"

    @property
    def evidence(self) -> CatalogueText:
        """The sentence that describes it to the user."""
        names = {
            "subject": self.subject or self.project,
            "project": self.project,
            "detail": self.detail,
        }
        figures = {"value": f"{round(self.value, 2):g}", "limit": f"{round(self.limit, 2):g}"}
        return CatalogueText(f"anomaly.{self.why}", {**names, **figures})


def find(snapshot: MetricsSnapshot) -> list[Anomaly]:
    checks = (
        _memory,
        _delegation,
        _sessions,
        _reviews,
        _latency,
        _errors,
        _links,
        _cost,
        _closing,
        _processes,
        _quota,
    )
    return [
        found for check in checks for found in check(snapshot, snapshot.settings.observe.limits)
    ]


def _memory(snapshot: MetricsSnapshot, limits: Limits) -> Iterator[Anomaly]:
    if not snapshot.settings.features.memory:
        return
    days = [day.levels("memory") for day in snapshot.days[-limits.memory_growth_days - 2 :]]
    for file, level in days[-1].items():
        if (percent := 100 * level["size"] / level["cap"]) >= limits.memory_full:
            already_reported = bool(level["told"]) and percent >= Limits().memory_full
            yield Anomaly(
                "memory_full",
                int(percent),
                limits.memory_full,
                file,
                already_reported=already_reported,
            )
        sizes = [day.get(file, {}).get("size", 0) for day in days]
        gains = [after - before for before, after in pairwise(sizes)]
        # Today is not over, so it can begin an episode of growth but not end one.
        if (least := max(min(gains[1:]), min(gains[:-1]))) > limits.memory_growth:
            yield Anomaly(
                "memory_growth",
                least,
                limits.memory_growth,
                file,
                detail=str(limits.memory_growth_days),
            )
    refused = snapshot.last(WEEK).parts("refused")
    broken = {why: refused[why] for why in VIOLATIONS if why in refused}
    if sum(broken.values()) > limits.violations:
        yield Anomaly(
            "writes", sum(broken.values()), limits.violations, detail=_format_counts(broken)
        )


def _delegation(snapshot: MetricsSnapshot, limits: Limits) -> Iterator[Anomaly]:
    shares = [indicators.delegation(day).value for day in snapshot.days]
    recent = (shares[:-1] if shares[-1] is None else shares)[-limits.delegation_days :]
    low = [share for share in recent if share is not None and share < limits.delegation]
    if len(low) == limits.delegation_days:
        rows = [r for r in snapshot.last(WEEK).rows("handover") if r.part != "intact"]
        yield Anomaly(
            "delegation", int(low[-1]), limits.delegation, "", _top_project(rows), str(len(low))
        )


def _sessions(snapshot: MetricsSnapshot, limits: Limits) -> Iterator[Anomaly]:
    lanes: dict[tuple[str, str], dict[str, float]] = {}
    resets = snapshot.last(DAY).sums("reset", lambda r: (r.project, r.detail, r.part))
    for (project, name, why), count in resets.items():
        if why != "asked":
            lanes.setdefault((project, name), {})[why] = count
    for (project, name), causes in lanes.items():
        if (count := sum(causes.values())) > limits.resets:
            yield Anomaly("sessions", count, limits.resets, name, project, _largest(causes))


def _reviews(snapshot: MetricsSnapshot, limits: Limits) -> Iterator[Anomaly]:
    week = snapshot.last(WEEK)
    rejected = week.sums("verdict", lambda r: (r.project, r.part))
    for project, count in week.sums("verdict", lambda r: r.project).items():
        percent = 100 * rejected.get((project, "reject"), 0) / count
        if count >= MIN_REVIEWS and percent > limits.rejected:
            yield Anomaly("reviews", round(percent), limits.rejected, "", project, f"{count:g}")


def _latency(snapshot: MetricsSnapshot, limits: Limits) -> Iterator[Anomaly]:
    day = snapshot.last(DAY)
    seconds, stages = indicators.latency(day)
    if seconds is not None and seconds > limits.first_output:
        slow = [
            r for r in day.rows("wait") if r.part == "first_output" and float(r.detail) >= seconds
        ]
        cause = "queue" if 2 * stages.get("queue", 0) >= seconds else "start"
        yield Anomaly("latency", seconds, limits.first_output, "", _top_project(slow), cause)


def _errors(snapshot: MetricsSnapshot, limits: Limits) -> Iterator[Anomaly]:
    day = snapshot.last(DAY)
    for kind, count in day.parts("error").items():
        if count > limits.errors:
            project = _top_project([r for r in day.rows("error") if r.part == kind])
            yield Anomaly("errors", count, limits.errors, kind, project)


def _links(snapshot: MetricsSnapshot, limits: Limits) -> Iterator[Anomaly]:
    drops = snapshot.last(HOUR).sums("drop", lambda r: (r.part, r.detail))
    for (name, is_probe), count in drops.items():
        if count > limits.disconnects:
            why: AnomalyKind = "links_probe" if is_probe else "links_gateway"
            yield Anomaly(why, count, limits.disconnects, name)


def _cost(snapshot: MetricsSnapshot, limits: Limits) -> Iterator[Anomaly]:
    *before, today = (indicators.costs(day) for day in snapshot.days)
    usual = [spent for day in before if (spent := sum(day.values()))]
    if usual and snapshot.first_times["cost"] <= snapshot.now - WEEK:
        limit, spent = limits.cost_times * median(usual), sum(today.values())
        if today and spent >= limit:
            project, provider = max(today, key=today.__getitem__)
            yield Anomaly("cost", spent, limit, "", project, provider)


def _closing(snapshot: MetricsSnapshot, limits: Limits) -> Iterator[Anomaly]:
    counts = snapshot.last(DAY).sums("closing", lambda r: (r.project, r.part, r.detail))
    for (project, name, is_rule), count in counts.items():
        if count > limits.closing:
            why: AnomalyKind = "closing_rule" if is_rule else "closing_check"
            yield Anomaly(why, count, limits.closing, name, project, already_reported=True)


def _processes(snapshot: MetricsSnapshot, limits: Limits) -> Iterator[Anomaly]:
    for group, names in snapshot.days[-1].levels("processes").items():
        if (count := sum(names.values())) > limits.processes:
            why: AnomalyKind = "processes_browsers" if group == "browsers" else "processes_others"
            yield Anomaly(why, count, limits.processes, detail=_format_counts(names))


def _quota(snapshot: MetricsSnapshot, limits: Limits) -> Iterator[Anomaly]:
    for provider, count in snapshot.last(DAY).parts("quota").items():
        if count > limits.quota:
            yield Anomaly("quota", count, limits.quota, provider, already_reported=True)


def _top_project(rows: Sequence[MetricRow]) -> str:
    projects: dict[str, float] = {}
    for row in rows:
        projects[row.project] = projects.get(row.project, 0) + row.value
    return _largest(projects)


def _largest(counts: Mapping[str, float]) -> str:
    return max(counts, key=counts.__getitem__, default="")


def _format_counts(counts: Mapping[str, float]) -> str:
    """The eight largest counts that are not zero, as in `chrome ×2, node ×1`."""
    most = sorted(filter(counts.get, counts), key=lambda name: -counts[name])[:8]
    return ", ".join(f"{name} ×{counts[name]:g}" for name in most)
