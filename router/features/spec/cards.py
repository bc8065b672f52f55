"""Posts the workflow's notices, and the cards at which it waits for the user."""

from __future__ import annotations

from router.api import Notice, Transaction
from router.features.spec.notices import HaltCause, SpecHalted
from router.features.spec.store import SpecRun, SpecRuns, SpecState


async def place_of(tx: Transaction, run: SpecRun) -> int:
    lane = await tx.lanes.get(run.lane)
    return lane.place or lane.channel


async def tell(tx: Transaction, run: SpecRun, notice: Notice) -> None:
    await tx.outbox.add(await place_of(tx, run), notice, run.user)


async def wait(tx: Transaction, run: SpecRun, state: SpecState, **changes: object) -> SpecRun:
    """Move to a state that waits for the user, with the number of the card that is to say so."""
    return await SpecRuns(tx).move(run, state, card=run.card + 1, **changes)


async def halt(
    tx: Transaction, run: SpecRun, why: HaltCause, detail: str = "", *, resumes: SpecState
) -> None:
    run = await wait(tx, run, "halted", resumes=resumes)
    await tell(tx, run, SpecHalted(why, run.id, run.card, detail))
