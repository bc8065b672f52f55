"""The tables of moves, of a delivery and of a change in the gates."""

import pytest

from router.api import IllegalMoveError
from router.features.delivery import pending_actions
from router.features.delivery.lifecycle import MOVES as DELIVERY_MOVES
from router.features.delivery.lifecycle import DeliveryState
from router.features.delivery.store import Blocker, Deliveries
from router.features.gates.changes import ENDED, MOVES, Change, Stage
from router.features.gates.store import Changes

LANE = 1


@pytest.fixture
async def store(harness):
    """A store that has one lane, and no worker for deliveries or changes."""
    await harness.thread("login").say("do it")
    return harness.store


async def add_change(tx, stage):
    return await Changes(tx).put(Change("merge", "shop", "login", LANE, 1, 1, False, {}, stage))


def reachable(moves, start):
    found = {start}
    while new := {to for state in found for to in moves[state]} - found:
        found |= new
    return found


def test_every_state_is_in_its_table_can_be_reached_and_can_come_to_an_end():
    assert reachable(MOVES, Stage.WAITING) == set(MOVES) == set(Stage)
    assert all(reachable(MOVES, stage) & set(ENDED) for stage in Stage)
    assert all(reachable(DELIVERY_MOVES, state) == set(DeliveryState) for state in DeliveryState)


async def test_a_finish_waits_for_its_reviewer_and_can_be_cancelled_meanwhile(store):
    async with store.transaction() as tx:
        deliveries = Deliveries(tx)
        await pending_actions.request(tx, await deliveries.of(LANE), "finish")
        assert (await deliveries.get(LANE)).state is DeliveryState.FINISHING
        await pending_actions.offer(tx, LANE, Blocker("review:abc"))
        waiting = await deliveries.get(LANE)
        assert waiting.state is DeliveryState.FINISH_WAITING
        assert (await pending_actions.cancel(tx, waiting)).state is DeliveryState.IDLE


@pytest.mark.parametrize(
    ("first", "then", "error"),
    [
        (("finish", None), ("review", None), "finishing -> reviewing"),
        (("finish", None), ("", Blocker()), "finishing -> blocked"),
        (("", Blocker()), ("", None), "blocked -> idle"),
        (("", Blocker()), ("finish", Blocker()), "blocked -> finish_waiting"),
    ],
)
async def test_an_illegal_move_of_a_delivery_is_refused_and_changes_nothing(
    store, first, then, error
):
    async with store.transaction() as tx:
        before = await Deliveries(tx).move(LANE, *first)
        with pytest.raises(IllegalMoveError, match=error):
            await Deliveries(tx).move(LANE, *then, rounds=1)
        assert await Deliveries(tx).get(LANE) == before


@pytest.mark.parametrize(
    ("stage", "to"),
    [
        (Stage.WAITING, Stage.APPLYING),
        (Stage.TRYING, Stage.DEPLOYING),
        (Stage.FAILED, Stage.UNDOING),
        (Stage.UNDONE, Stage.UNDOING),
    ],
)
async def test_a_change_cannot_skip_a_stage_or_be_undone_unless_it_is_applied(store, stage, to):
    async with store.transaction() as tx:
        change = await add_change(tx, stage)
        with pytest.raises(IllegalMoveError, match=f"{stage} -> {to}"):
            await Changes(tx).move(change, to, tries=1)
        assert await Changes(tx).get(change.id) == change


async def test_a_stale_copy_cannot_restart_a_stopped_change(store):
    async with store.transaction() as tx:
        change = await add_change(tx, Stage.TRYING)
        await Changes(tx).move(change, Stage.STOPPED)
        with pytest.raises(IllegalMoveError, match="stopped -> applying"):
            await Changes(tx).move(change, Stage.APPLYING)


async def test_a_change_waits_by_staying_in_its_stage(store):
    async with store.transaction() as tx:
        change = await add_change(tx, Stage.OBSERVING)
        await Changes(tx).move(change, Stage.OBSERVING, wake_at=60)
        [waiting] = await Changes(tx).open_on("shop")
        assert (waiting.stage, waiting.wake_at) == (Stage.OBSERVING, 60)
