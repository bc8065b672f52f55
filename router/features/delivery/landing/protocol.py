"""The one interface through which work reaches a base branch, or leaves it."""

from __future__ import annotations

from typing import Protocol

from router.features.gates.changes import AwaitingDecision, Finding


class Landing(Protocol):
    """One way of landing one change. The checks, the deploy and the observation are not its job.

    Either method may raise `HostError`, or be cut off by a crash and called again. One that
    returns `AwaitingDecision` is called again once others have agreed.
    """

    async def land(self) -> bool | AwaitingDecision:
        """Put the checked commit on the base. False if the base has moved since the snapshot."""

    async def revert(self) -> Finding | AwaitingDecision | None:
        """Take the landed commit off the base. Returns what prevented that, if anything did."""
