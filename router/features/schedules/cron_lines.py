"""Reads `"0 9 * * 1" TEXT`, and judges the crontab line in it."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from itertools import islice, pairwise

from cronsim import CronSim, CronSimError

from router.api import grammar
from router.features.schedules.store import ScheduleNote

MIN_GAP = 10  # minutes
_RUNS_CHECKED = 24 * 60 // MIN_GAP + 2  # more than a day may hold

_QUOTES = "\"'`“”‘’＂＇｀「」『』"
_QUOTED = re.compile(rf"\s*[{_QUOTES}]([^{_QUOTES}]{{1,200}})[{_QUOTES}](.*)", re.S)
_BARE = re.compile(r"\s*((?:\S{1,40}\s+){4}\S{1,40})(\s.*)", re.S)


def split(argument: str) -> tuple[str, str] | None:
    """The line, folded, and the request, untouched."""
    found = _QUOTED.fullmatch(argument) or _BARE.fullmatch(argument)
    if not (found and found[2].strip()):
        return None
    # In Discord a careful user writes `\*`, or the stars would turn into italics.
    return grammar.fold(found[1].replace("\\", "")), grammar.verbatim(found[2])


def validate(line: str, now: float) -> ScheduleNote | None:
    if len(line.split()) != 5:  # with six, cronsim would read seconds
        return ScheduleNote("bad_line", line)
    try:
        turns = list(islice(CronSim(line, datetime.fromtimestamp(now, UTC)), _RUNS_CHECKED))
    except (CronSimError, AssertionError):  # the latter is its answer to `1#2/3`
        return ScheduleNote("bad_line", line)
    if not turns:
        return ScheduleNote("never", line)
    if any((later - turn).total_seconds() < MIN_GAP * 60 for turn, later in pairwise(turns)):
        return ScheduleNote("too_often", str(MIN_GAP))
    return None
