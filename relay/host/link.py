"""The interface to a worker's connection, and to the runs that outlive it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Literal, NoReturn, Protocol

from relay.host.interface import Host, Run
from relay.runs import (
    RunSpec,
)

Presence = Literal["unknown", "here", "away"]
LinkStatus = Presence | Literal["wrong_secret"]


class KeptRun(Run, Protocol):
    """A remote run that continues while the router is disconnected. Resent replies are ignored."""

    position: int  # the stream position just after the last event yielded


class Link(Protocol):
    """The connection to a worker on another machine, which may be unreachable."""

    state: Presence
    status: LinkStatus  # as `state`, except that it tells a wrong secret from an absent worker

    def host(self, *, wait: bool) -> Host:
        """The remote host. While it is unreachable, calls wait or raise `HostAwayError`."""

    async def watch(self, tell: Callable[[Presence], Awaitable[None]]) -> NoReturn:
        """Call `tell` with `state`, once that is known and whenever `status` changes."""

    async def start_durable_run(self, run: str, spec: RunSpec) -> KeptRun:
        """Start a run that outlives the router, at most once per id. It never waits for a host."""

    def rejoin(self, run: str, position: int) -> KeptRun: ...

    async def release(self, run: str) -> None:
        """Stop the run if it is still going, and have the worker forget it."""
