"""Each lane's latest run of `setup`. After a restart, the worktree itself says what is done."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field

import anyio

from router.model.records import Lane


@dataclass(eq=False)
class SetupRun:
    lane: Lane
    command: str
    place: int
    user: int
    is_requested: bool = False  # by the user: it runs even if it has succeeded, and says so
    failure: str = ""  # the command with its output
    lacks_consent: bool = False  # there is no sandbox, and the user has not let it run
    is_reported: bool = False  # the user has been told of a failure of this command
    is_awaited: bool = False  # a tool call is waiting for it
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    ended: anyio.Event = field(default_factory=anyio.Event)  # its process has gone


class SetupRegistry:
    def __init__(self) -> None:
        self.latest: dict[int, SetupRun] = {}  # by lane
        # Each new run, with the one that has to end before it starts.
        self.to_start: asyncio.Queue[tuple[SetupRun, SetupRun | None]] = asyncio.Queue()

    def start(self, run: SetupRun) -> None:
        self.to_start.put_nowait((run, self.cancel(run.lane.id)))
        self.latest[run.lane.id] = run

    def running(self, lane: int) -> SetupRun | None:
        run = self.latest.get(lane)
        return run if run and not (run.ended.is_set() or run.scope.cancel_called) else None

    def awaited(self, lane: int) -> str:
        """The command that a tool call of this lane is waiting for, if any."""
        return run.command if (run := self.running(lane)) and run.is_awaited else ""

    def cancel(self, lane: int) -> SetupRun | None:
        """Cancel the lane's set-up if it is running. Returns its latest run."""
        if run := self.running(lane):
            run.scope.cancel()
        return self.latest.get(lane)

    async def end(self, lane: int) -> None:
        """Cancel the lane's set-up, wait until its process has gone, and forget it."""
        if run := self.cancel(lane):
            await run.ended.wait()
            if self.latest.get(lane) is run:
                del self.latest[lane]
