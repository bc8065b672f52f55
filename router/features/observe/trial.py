"""Judges a changed setting by comparing the days after the change with as many days before it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from router.api import DAY, AppContext
from router.features.gates.changes import Check, Finding, NotYet
from router.features.observe import indicators, rollup
from router.features.observe.snapshot import Window, midnight
from router.features.proposals.proposal import Proposal

MIN_DAYS, MAX_DAYS = 4, 10  # with fewer nothing is significant, and more are slow to compare
MIN_EVENTS = 10
MIN_RATIO = 1.2
SIGNIFICANCE = 0.05

Verdict = Literal["worse", "better", "unproven"]


class Day(NamedTuple):
    amount: float  # of what the change should reduce
    runs: float
    events: float  # how many observations `amount` rests on


def compare(before: Sequence[Day], after: Sequence[Day]) -> Verdict:
    before, after = ([day for day in days if day.runs] for days in (before, after))
    if _is_higher(after, before):
        return "worse"
    return "better" if _is_higher(before, after) else "unproven"


def _is_higher(days: Sequence[Day], others: Sequence[Day]) -> bool:
    """Whether `days` have a higher rate than `others`, by more than chance would explain.

    It is an exact permutation test on whole days, since one bad day brings many related events.
    """
    if not others or sum(day.events for day in days) < MIN_EVENTS:
        return False
    if _rate(days) <= MIN_RATIO * _rate(others):
        return False
    overall = _rate([*days, *others])
    excess = [day.amount - overall * day.runs for day in (*days, *others)]
    seen = sum(excess[: len(days)]) - 1e-9  # so that rounding does not break a tie
    as_high = sum(sum(chosen) >= seen for chosen in combinations(excess, len(days)))
    return as_high <= SIGNIFICANCE * math.comb(len(excess), len(days))


def _rate(days: Sequence[Day]) -> float:
    return sum(day.amount for day in days) / sum(day.runs for day in days)


async def judge(app: AppContext, proposal: Proposal) -> Check | NotYet:
    """The result of the trial that began at `proposal.since`. That day is in neither period."""
    if proposal.remedy != "setting":
        return Check("unverified")  # nothing else changes how runs behave
    settings = app.settings
    length = min(max(math.ceil(settings.observe.trial_for / DAY), MIN_DAYS), MAX_DAYS)

    def start_of(day: int) -> float:
        return midnight(settings, proposal.since, day)

    if app.clock.now() < start_of(length + 1):
        return NotYet(start_of(length + 1))
    snapshot = await rollup.take_snapshot(app, since=start_of(-length))
    before, after = (
        [_measure(Window(snapshot, start_of(n), start_of(n + 1)), proposal) for n in period]
        for period in (range(-length, 0), range(1, length + 1))
    )
    figures = f"{_totals(before)} → {_totals(after)}"
    match compare(before, after):
        case "worse":
            return Check("failed", Finding("rate_rose", figures))
        case "better":
            return Check("passed", Finding("rate_fell", figures))
        case "unproven":
            return Check("unverified", Finding("unproven", figures))


def _measure(day: Window, proposal: Proposal) -> Day:
    runs, subject = sum(day.parts("run").values()), proposal.target.split(":", 2)[-1]
    match proposal.point:
        case "cost":
            return Day(sum(indicators.costs(day).values()), runs, runs)
        case "latency":
            limit = day.snapshot.settings.observe.limits.first_output
            waits = (row for row in day.rows("wait") if row.part == "first_output")
            count = sum(row.value for row in waits if float(row.detail) > limit)
        case "sessions":
            count = indicators.sessions(day).value or 0
        case point:
            count = day.parts("quota" if point == "quota" else "error").get(subject, 0)
    # An outage that a probe meets has no run, but work was tried.
    return Day(count, max(runs, count), count)


def _totals(days: Sequence[Day]) -> str:
    return f"{round(sum(day.amount for day in days), 2):g}/{sum(day.runs for day in days):g}"
