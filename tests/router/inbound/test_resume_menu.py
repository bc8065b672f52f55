"""The list of iterations has a menu that resumes one."""

import pytest

from router.api import DAY
from router.model.notices import IterationList


@pytest.mark.parametrize("has_thread", [True, False])
async def test_an_archived_iteration_is_resumed_from_the_channel(harness, thread, has_thread):
    await thread.say("one")
    await harness.restart(down_for=3 * DAY)
    if not has_thread:
        await harness.rows("UPDATE lanes SET place = NULL WHERE name != ''")
    await harness.channel.say("列出迭代")

    await harness.channel.press(*harness.channel.last(IterationList).actions)

    [(state, place)] = await harness.rows("SELECT state, place FROM lanes WHERE name != ''")
    assert state == "active" and place
    assert (place == thread.id) == has_thread


async def test_a_list_in_a_thread_has_no_menu_that_would_take_the_thread_over(thread):
    await thread.say("one")
    await thread.say("列出迭代")

    assert thread.last(IterationList).actions == ()
