"""Finds what waits for the user in the core's own tables."""

from __future__ import annotations

from router.model import events
from router.model.agenda import WaitingItem
from router.model.clock import DAY
from router.store.database import Transaction

IDLE_LISTED_FOR = 30 * DAY  # since an iteration's last activity

_OPEN = "lanes.state IN ('active', 'archived')"
_LATEST_TEXT = """(
    SELECT text FROM events INDEXED BY events_by_task
    WHERE task = tasks.id AND kind = {!r} ORDER BY id DESC LIMIT 1
)"""
_REQUEST = "json_extract(request, '$.text')"
# A request that was already queued, or that joined the turn, is no answer to its failure.
_IS_FOLLOWED_UP = f"""EXISTS (
    SELECT 1 FROM tasks AS later
    WHERE later.lane = tasks.lane AND later.id > tasks.id
        AND later.origin IN ('message', tasks.origin)
        AND NOT EXISTS (
            SELECT 1 FROM events AS sent INDEXED BY events_by_task
            WHERE sent.task = later.id AND sent.kind = {events.RequestAccepted.tag!r}
                AND sent.id < (
                    SELECT max(id) FROM events INDEXED BY events_by_task
                    WHERE task = tasks.id AND kind = {events.TaskMoved.tag!r}
                )
        )
)"""
_WAITING = f"""
    SELECT iif(approval IS NULL, 'waiting', 'approval'), tasks.lane, since,
        {_LATEST_TEXT.format(events.QuestionPut.tag)}, NULL
    FROM tasks LEFT JOIN questions ON questions.lane = tasks.lane AND open
    WHERE state = 'waiting'
    UNION ALL
    SELECT 'held', lane, since,
        ifnull({_LATEST_TEXT.format(events.FailureReported.tag)}, {_REQUEST}), place
    FROM tasks WHERE state = 'held'
    UNION ALL
    SELECT 'request_failed', lane, since, {_REQUEST}, NULL
    FROM tasks INDEXED BY tasks_failed CROSS JOIN lanes ON lanes.id = lane
    WHERE tasks.state = 'failed' AND {_OPEN} AND NOT merged AND NOT {_IS_FOLLOWED_UP}
    UNION ALL
    SELECT 'backlog', ifnull(threads.lane, chat), min(json_extract(message, '$.sent_at')),
        json_extract(message, '$.text'), place
    FROM inbox LEFT JOIN threads ON threads.id = place JOIN bindings ON bindings.id = channel
    WHERE state = 'offered' AND message IS NOT NULL GROUP BY place
    UNION ALL
    SELECT 'withheld', ifnull(threads.lane, chat), min(created), '', place
    FROM outbox LEFT JOIN threads ON threads.id = place LEFT JOIN bindings ON bindings.id = place
    WHERE NOT delivered AND withheld GROUP BY place
    UNION ALL
    SELECT kind, lane, since, text, open_cards.place
    FROM open_cards CROSS JOIN lanes ON lanes.id = lane
    WHERE active_at > ?1 AND (outlasts_merge OR {_OPEN} AND NOT merged)
"""


async def in_core(tx: Transaction) -> list[WaitingItem]:
    """Questions, held and failed tasks, messages that were set aside, and open cards."""
    rows = await tx.execute(_WAITING, tx.now - IDLE_LISTED_FOR)
    return [
        WaitingItem(kind, lane, since, text or "", place) for kind, lane, since, text, place in rows
    ]


async def recent_iterations(tx: Transaction) -> list[int]:
    """The ids of the iterations in which something may still wait. Archived ones count too."""
    sql = f"""
        SELECT id FROM lanes INDEXED BY lanes_by_recency
        WHERE name != '' AND active_at > ? AND {_OPEN}
    """
    return [lane for (lane,) in await tx.execute(sql, tx.now - IDLE_LISTED_FOR)]
