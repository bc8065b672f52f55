"""The notices that the store itself sends to the user."""

from __future__ import annotations

import logging
from typing import Literal

from router.model.notices import Notice
from router.store.lanes import Bindings
from router.store.outbox import Outbox
from router.store.table import SqlTransaction

log = logging.getLogger(__name__)


class FileNotChanged(Notice, tag="FileNotChanged"):
    """A change that was announced did not reach its file."""

    why: Literal["edited", "failed"]
    file: str
    detail: str
    pings = True


class RowSetAside(Notice, tag="RowSetAside"):
    """A stored row could not be decoded."""

    table: str
    key: str
    pings = True


async def report(tx: SqlTransaction, notice: Notice, place: int | None = None) -> None:
    """Log the notice and post it, by default in the channel that was used last."""
    log.warning("%r", notice)
    if place := place or await Bindings(tx).default_channel():
        await Outbox(tx).add(place, notice)
