"""Registers `!push`, its buttons and its worker with the router."""

from __future__ import annotations

from router.api import Feature, Transaction
from router.features.push import commands, worker
from router.features.push.store import PushRequests


class _PushWork:
    """Lets `status` show a running push, and `stop` end it."""

    async def doing(self, tx: Transaction, lane: int) -> str:
        request = await PushRequests(tx).of_lane(lane)
        return f"push_{request.state}" if request and request.is_running else ""

    async def stop(self, tx: Transaction, lane: int) -> int:
        request = await PushRequests(tx).of_lane(lane)
        if not (request and request.is_running):
            return 0
        await commands.cancel(tx, request)
        return 1


PUSH = Feature(
    commands=[commands.COMMAND],
    buttons=commands.BUTTONS,
    workers=[worker.serve],
    background_work=_PushWork(),
)
