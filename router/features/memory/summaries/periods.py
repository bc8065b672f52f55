"""Divides the records of a period into stages, each small enough for one model run."""

from __future__ import annotations

from dataclasses import dataclass

from router.api import AppContext
from router.features.memory import history, search_terms
from router.features.memory.backend import Coverage
from router.features.memory.notices import HistoryRecord
from router.features.memory.store import Budget, Inquiry, SearchIndex

STAGE_SIZE = 60_000  # characters
MAX_STAGES: dict[Budget, int] = {"low": 1, "mid": 3, "high": 8}
MAX_RECORDS = 10_000


@dataclass(frozen=True)
class Period:
    stages: list[list[HistoryRecord]]  # oldest first, as are the records of each
    coverage: Coverage


async def read(app: AppContext, inquiry: Inquiry, seconds: float, length: int) -> Period:
    """The records of the `seconds` before the inquiry, each cut to `length` characters.

    If they need more stages than its budget allows, the oldest are left out.
    """
    terms = search_terms.subject(inquiry.question)
    match = history.match(inquiry.project, search_terms.any_of(terms))
    await history.index(app)
    async with app.store.transaction() as tx:
        ids = await SearchIndex(tx).between(match, inquiry.at - seconds, inquiry.at)
    stages: list[list[HistoryRecord]] = []
    room = 0
    for number in ids[:MAX_RECORDS]:
        async with app.store.transaction() as tx:  # one each, so that other work can go on
            event = await tx.events.get(number)
            [record] = await history.to_records(app, tx, [event], terms, length)
        size = len(history.for_model(app, [record])) + 1
        if size > room:
            if len(stages) == MAX_STAGES[inquiry.budget]:
                break
            stages.append([])
            room = STAGE_SIZE
        stages[-1].append(record)
        room -= size
    since = stages[-1][-1].at if stages else None
    coverage = Coverage(sum(map(len, stages)), len(ids), since)
    return Period([stage[::-1] for stage in reversed(stages)], coverage)
