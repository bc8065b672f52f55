"""What other features may ask about an iteration's workflow."""

from __future__ import annotations

from router.api import AppContext, Lane, Transaction
from router.features.spec import steps
from router.features.spec.store import SpecRuns


async def documents(app: AppContext, lane: Lane) -> tuple[str, ...]:
    """The paths of the iteration's spec-kit documents, if it has run the workflow.

    A fork has those of the iteration that it was made from.
    """
    async with app.store.transaction() as tx:
        if run := await SpecRuns(tx).latest_with_documents(lane.id):
            return tuple(f"{run.folder}/{name}" for name in steps.WRITES.values())
        origin = lane.forked_from and await tx.lanes.find(lane.forked_from.lane)
    return await documents(app, origin) if origin else ()


async def is_under_way(tx: Transaction, lane: int) -> bool:
    return await SpecRuns(tx).open_in(lane) is not None
