"""Reads one page of a lane's story."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace

from router.api import DELETED, AppContext, EventRecord, Settings, Transaction, events, queries
from router.features.delivery import review
from router.features.delivery.pulls.status import pulls_of
from router.features.gates import api as gates
from router.features.gates.changes import Change, Finding
from router.features.story import exchanges
from router.features.story.entries import (
    GatesEntry,
    Happening,
    PullLink,
    ReviewEntry,
    Story,
    StoryItem,
)
from router.features.story.store import StoryEvents

PER_PAGE = 25  # entries


async def read(app: AppContext, lane_id: int, start: int = 0) -> Story | None:
    """The page that begins with the entry of event `start`. None if there is no such lane."""
    async with app.store.transaction() as tx:
        if (lane := await tx.lanes.find(lane_id)) is None:
            return None
        log = StoryEvents(tx)
        openings = await log.openings(lane.id)
        first = bisect_left(openings, await log.opening_of(start))
        last_page = max(0, len(openings) - PER_PAGE)
        first = first if first < len(openings) else last_page
        entries: list[StoryItem] = []
        for record in await log.among(openings[first : first + PER_PAGE]):
            entries += await _entries(app.settings, tx, lane.id, record)
        following = first + PER_PAGE
        return Story(
            await queries.lane_summary(tx, lane),
            await tx.lanes.find(lane.forked_from.lane) if lane.forked_from else None,
            tuple(entries),
            earlier=openings[max(0, first - PER_PAGE)] if first else 0,
            later=openings[following] if following < len(openings) else 0,
            latest=openings[last_page] if following < last_page else 0,
        )


async def _entries(
    settings: Settings, tx: Transaction, lane: int, record: EventRecord
) -> list[StoryItem]:
    plain = Happening(record.id, record.at, record)
    match record.event:
        case events.RequestAccepted() | events.RequestSent():
            task = await tx.tasks.find(record.task or 0)
            return [await exchanges.read(settings, tx, task, record)] if task else []
        case events.VerdictGiven() as given:
            return [await _review(settings, tx, record, given)]
        case events.ChangeMoved(change=number):
            changes = [one for one in await gates.of_lane(tx, lane) if one.id == number]
            return [await _gates(tx, lane, record, change) for change in changes]
        case events.WorkMerged(commit=commit):
            # An earlier release deleted old moves, and the merge then stands in for them.
            for change in await gates.of_lane(tx, lane):
                if change.candidate == commit and not await StoryEvents(tx).has_moves(change):
                    return [replace(await _gates(tx, lane, record, change), id=0), plain]
        case events.UnknownEvent():
            return []
    return [plain]


async def _review(
    settings: Settings, tx: Transaction, record: EventRecord, given: events.VerdictGiven
) -> ReviewEntry:
    entry = ReviewEntry(record.id, record.at, given.by, given.verdict == "pass", given.text)
    run = await StoryEvents(tx).run_before(record)
    if run and isinstance(run.event, events.RunEnded):
        entry = replace(entry, cost=settings.observe.cost_of(run.event.provider, vars(run.event)))
    if (verdict := review.parse(given.text)) is None:
        return entry
    return replace(
        entry,
        summary=verdict.summary,
        faults=tuple((fault.where, fault.problem) for fault in verdict.faults),
        documents=verdict.documents,
        questions=verdict.questions,
    )


async def _gates(tx: Transaction, lane: int, record: EventRecord, change: Change) -> GatesEntry:
    # A deleted message is erased from the event of a failure, and not from the change's record.
    is_erased = any(DELETED in text for text in await StoryEvents(tx).failures(change))

    def shown(finding: Finding | None) -> Finding | None:
        return finding and Finding(finding.why, DELETED if is_erased else finding.detail)

    failures = [sample.finding for sample in change.samples if sample.finding]
    return GatesEntry(
        record.id,
        record.at,
        "" if change.kind == "merge" else change.reason,
        change.stage,
        tuple(replace(check, finding=shown(check.finding)) for check in change.checks),
        shown(failures[-1]) if failures and change.cause else None,
        shown(change.undo_error),
        tuple(
            PullLink(pull.number, pull.url, pull.branch, pull.step, bool(pull.reverts), pull.checks)
            for pull in await pulls_of(tx, lane)
            if pull.change == change.id
        ),
    )
