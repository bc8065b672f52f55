"""How much of a session a provider must read again after a change. A part of `benchmarks.quota`."""

from itertools import pairwise

from benchmarks.table import Table
from tests import prefixes
from tests.agent import said


async def after_changes(user):
    """Prints the table, and returns whether it missed the goal."""
    table = Table("After", "Cached bytes", "Read again", "Update", "Goal")
    thread, turns = user.thread("Total"), user.agent.turns
    await user.say(thread, "hello")
    seen = len(turns)
    async for change in prefixes.changes(user, thread):
        lost = sum(_size(prefixes.read_again(*pair)) for pair in pairwise(turns[seen - 1 :]))
        texts = (text for request in turns[seen:] for text in said(request))
        update = sum(len(text.encode()) for text in texts if text.startswith("<instructions-"))
        cached = _size(prefixes.blocks(turns[-2]))
        table.row(change, f"{cached:,}", f"{lost:,}", f"{update:,}", 0, met=not lost)
        seen = len(turns)
    return table.has_miss


def _size(blocks):
    return sum(len(block) for _, block in blocks)
