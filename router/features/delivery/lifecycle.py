"""The states of an iteration's delivery, and the moves that are allowed between them.

A delivery covers the closing check and the review. When a finish passes both, the delivery is IDLE
again and the merge goes on as a change in the gates, whose stages are in `gates/changes.py`.
"""

from __future__ import annotations

from enum import StrEnum, auto


class DeliveryState(StrEnum):
    """It is not stored. `Delivery.state` derives it from the pending action and the blocker."""

    IDLE = auto()
    # The worker checks and reviews the branch as soon as the lane has no unfinished task.
    REVIEWING = auto()
    FINISHING = auto()
    # The same, with buttons on offer meanwhile, as when the reviewer's provider is down.
    REVIEW_WAITING = auto()
    FINISH_WAITING = auto()
    # Nothing happens until the user decides, or Claude delivers again.
    BLOCKED = auto()


_S = DeliveryState
# `Deliveries.move` enforces this. A review never replaces a finish directly: the finish has to be
# cancelled first. A move to the same state replaces the pending action or the blocker.
MOVES: dict[DeliveryState, set[DeliveryState]] = {
    _S.IDLE: {_S.REVIEWING, _S.FINISHING, _S.BLOCKED},
    _S.REVIEWING: {_S.IDLE, _S.REVIEWING, _S.FINISHING, _S.REVIEW_WAITING},
    _S.FINISHING: {_S.IDLE, _S.FINISHING, _S.FINISH_WAITING},
    _S.REVIEW_WAITING: {_S.IDLE, _S.REVIEWING, _S.FINISHING, _S.REVIEW_WAITING},
    _S.FINISH_WAITING: {_S.IDLE, _S.FINISHING, _S.FINISH_WAITING},
    _S.BLOCKED: {_S.REVIEWING, _S.FINISHING, _S.BLOCKED},
}
