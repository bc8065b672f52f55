"""No renaming in the code can strand a stored row."""

from dataclasses import dataclass
from typing import Annotated

from relay.stored_names import stored_as
from router.model import events, stored
from router.model.clock import SystemClock
from router.store.database import Store
from tests import stored_names
from tests.released.load import load


def test_every_name_that_was_ever_stored_is_still_read():
    # Keep the old name with `stored_as` or the class's tag, or migrate the rows and edit the list.
    assert stored_names.recorded() - stored_names.current() == set()


def test_every_stored_name_is_on_the_list():
    # Run `python -m tests.stored_names`.
    assert stored_names.current() - stored_names.recorded() == set()


def test_a_renamed_field_keeps_its_stored_name():
    @dataclass
    class Renamed:
        message: Annotated[str, stored_as("words")]

    assert stored.dump(Renamed("hello")) == {"words": "hello"}
    assert stored.load(Renamed, {"words": "hello"}) == Renamed("hello")


async def test_every_event_of_the_released_database_is_understood(user):
    load(user)
    opening = Store.open(user.state / "router.db", SystemClock())
    async with opening as store, store.transaction() as tx:
        records = await tx.events.after(0, 1000)
    assert len(records) > 80
    assert [record.tag for record in records if record.event == events.UnknownEvent()] == []
