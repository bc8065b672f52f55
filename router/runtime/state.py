"""State that the router keeps in memory only, because it must not outlive the process."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

import anyio


class WorktreeLocks:
    """One lock for each lane, held by whatever needs that lane's worktree to itself."""

    def __init__(self) -> None:
        self._locks: defaultdict[int, anyio.Lock] = defaultdict(anyio.Lock)
        self._brief: set[int] = set()

    def lock(self, lane: int) -> anyio.Lock:
        return self._locks[lane]

    @asynccontextmanager
    async def lock_briefly(self, lane: int) -> AsyncIterator[None]:
        """Hold the lock for so short a time that others should wait for it, and not give up."""
        async with self._locks[lane]:
            self._brief.add(lane)
            try:
                yield
            finally:
                self._brief.remove(lane)

    def is_locked(self, lane: int) -> bool:
        """Whether the lock is held, other than briefly."""
        return self._locks[lane].locked() and lane not in self._brief


class ExpectedRequests:
    """The places where a request is on its way, each taken at most once in `GAP` seconds."""

    GAP = 3

    def __init__(self) -> None:
        self._added_at: dict[int, float] = {}
        self._waiting: set[int] = set()
        self._has_some = anyio.Event()
        self._process_waits_until: dict[int, float] = {}  # by lane

    def add(self, place: int, now: float, *, again: bool = False) -> None:
        """`again` is for a place that has changed since it was last added."""
        self._added_at = {p: at for p, at in self._added_at.items() if 0 <= now - at < self.GAP}
        if again or place not in self._added_at:
            self._added_at[place] = now
            self._waiting.add(place)
            self._has_some.set()

    async def next(self) -> int:
        while not self._waiting:
            self._has_some = anyio.Event()
            await self._has_some.wait()
        return self._waiting.pop()

    def record_process(self, lane: int, until: float) -> None:
        """Note that a process was started for this lane's request, and how long it will wait."""
        self._process_waits_until[lane] = until

    def take_process(self, lane: int, now: float) -> bool:
        """Whether such a process should still be waiting. It counts for one request."""
        return now < self._process_waits_until.pop(lane, 0)


class ProbeTracker:
    """For each provider on each host: a lock to hold while probing, and when a probe passed."""

    def __init__(self) -> None:
        self._locks: defaultdict[tuple[str, str], anyio.Lock] = defaultdict(anyio.Lock)
        self._passed_at: dict[tuple[str, str], float] = {}

    def lock(self, host: str, provider: str) -> anyio.Lock:
        return self._locks[host, provider]

    def last_pass(self, host: str, provider: str) -> float | None:
        return self._passed_at.get((host, provider))

    def record_pass(self, host: str, provider: str, now: float) -> None:
        self._passed_at[host, provider] = now


@dataclass(eq=False)
class SideRun:
    """A run that belongs to no task, such as a review."""

    lane: int
    providers: tuple[str, ...]  # in order of preference
    running_on: str = ""  # empty while it waits for a provider


class SideRunRegistry:
    """The side runs that are waiting or running now."""

    def __init__(self) -> None:
        self._runs: list[SideRun] = []

    @contextmanager
    def register(self, run: SideRun) -> Iterator[None]:
        self._runs.append(run)
        try:
            yield
        finally:
            self._runs.remove(run)

    def waiting_in(self, lane: int) -> list[SideRun]:
        return [run for run in self._runs if run.lane == lane and not run.running_on]

    def providers_in_use(self) -> list[str]:
        """A provider's name for each run that is under way."""
        return [run.running_on for run in self._runs if run.running_on]
