"""The one interface through which work reaches a base branch, or leaves it."""

from __future__ import annotations

from typing import Protocol

from router.features.gates.changes import Finding


class Landing(Protocol):
    """One way of landing one change. The checks, the deploy and the observation are not its job.

    Either method may raise `HostError`, or be cut off by a crash and called again.
    """

    async def land(self) -> bool:
        """Put the checked commit on the base. False if the base has moved since the snapshot."""

    async def revert(self) -> Finding | None:
        """Take the landed commit off the base. Returns what prevented that, if anything did."""
