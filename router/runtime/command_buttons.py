"""Buttons that run a typed command, so that the two cannot behave differently.

For a command that takes no argument, `Action.for_command(name)` is all that a notice needs. A
button with an argument, or with a check of its own, has a handler that calls `run_command`.
"""

from __future__ import annotations

from router.model.messages import Incoming, Press
from router.runtime.context import AppContext
from router.runtime.feature import Button
from router.store.database import Transaction


async def run_command(tx: Transaction, press: Press, text: str) -> None:
    """Store `text` as if whoever pressed had typed it there. A double tap stores it once."""
    message = Incoming(
        press.id, press.place, press.channel, press.user, text, tx.now, press.title, origin="button"
    )
    if not await tx.inbox.is_pending(press.place, text):
        await tx.inbox.add(message)


def command_button(text: str) -> Button:
    """The handler of a button that types `text`, in which `{ref}` and `{index}` are filled in."""

    async def on_press(app: AppContext, press: Press) -> None:
        async with app.store.transaction() as tx:
            await run_command(tx, press, text.format(**vars(press.action)))

    return on_press
