"""Parses `"0 9 * * 1" TEXT`, and validates the crontab line in it."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from itertools import islice, pairwise

from cronsim import CronSim, CronSimError

from router.api import grammar
from router.features.schedules.notices import ScheduleNote

MIN_GAP = 10  # minutes between two runs
_RUNS_CHECKED = 24 * 60 // MIN_GAP + 2  # more than fit in a day

_QUOTES = "\"'`“”‘’＂＇｀「」『』"
_QUOTED = re.compile(rf"\s*[{_QUOTES}]([^{_QUOTES}]{{1,200}})[{_QUOTES}](.*)", re.S)
_BARE = re.compile(r"\s*((?:\S{1,40}\s+){4}\S{1,40})(\s.*)", re.S)


def split(argument: str) -> tuple[str, str] | None:
    """The normalised crontab line and the unchanged request, or None if either is missing."""
    found = _QUOTED.fullmatch(argument) or _BARE.fullmatch(argument)
    if not (found and found[2].strip()):
        return None
    # In Discord a careful user writes `\*`, or the stars would run into italics.
    return grammar.fold(found[1].replace("\\", "")), grammar.strip_separator(found[2])


def validate(line: str, now: float) -> ScheduleNote | None:
    """The notice that says why the line is refused, or None if it is valid."""
    if len(line.split()) != 5:  # with six, cronsim would read seconds
        return ScheduleNote("bad_line", line)
    try:
        runs = list(islice(CronSim(line, datetime.fromtimestamp(now, UTC)), _RUNS_CHECKED))
    except (CronSimError, AssertionError):  # it raises the latter for `1#2/3`
        return ScheduleNote("bad_line", line)
    if not runs:
        return ScheduleNote("never", line)
    if any((later - run).total_seconds() < MIN_GAP * 60 for run, later in pairwise(runs)):
        return ScheduleNote("too_often", str(MIN_GAP))
    return None
