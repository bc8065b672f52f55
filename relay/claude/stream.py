"""Carries a turn over a living process's pipes, and notices when it hangs."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import IO

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from relay.claude.turn import Turn
from relay.claude.wire import Json
from relay.process import tail
from relay.runs import Answered, CannotRun, Ended, Failed, Outcome, Reply, RunEvent, RunSpec

MAX_LINE = 256 * 1024 * 1024
AFTER_BLANK_RESULT = 2.0  # seconds to wait for a real result behind an empty one
EXIT_GRACE = 2.0
START_LIMIT = 60.0  # starting up is not waiting for the model, so a short stall limit spares it


class Stream:
    """A `Run`. It reads only when asked for the next event, so it needs no task of its own."""

    def __init__(self, process: Process, stderr: IO[bytes], spec: RunSpec) -> None:
        assert process.stdin and process.stdout
        self._process, self._stderr, self._spec = process, stderr, spec
        self._stdin, self._lines = process.stdin, BufferedByteReceiveStream(process.stdout)
        self._turn = Turn(spec)
        self._deadline = anyio.current_time() + spec.max_seconds
        self._at_rest = False

    async def __aiter__(self) -> AsyncIterator[RunEvent]:
        while isinstance(message := await self._read(), dict):
            for item in self._turn.read(message):
                if isinstance(item, dict):
                    await self.write(item)
                    continue
                self._at_rest = message["type"] == "result"
                yield item
                if isinstance(item, Ended):
                    return
        yield Ended(message, self._turn.usage)

    async def send(self, reply: Reply) -> None:
        await self.write(self._turn.write(reply))

    async def write(self, message: Json) -> None:
        # A process that has died is reported by the reading side, with its last words.
        # So is one that does not read: asyncio has buffered the whole line before it waits.
        line = json.dumps(message).encode() + b"\n"
        with (
            suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, ConnectionError),
            anyio.move_on_after(EXIT_GRACE),
        ):
            await self._stdin.send(line)

    async def finish(self) -> None:
        """Let a process whose turn is over save its session and leave by itself."""
        if self._at_rest and not self._turn.has_unread_steer:
            with anyio.move_on_after(EXIT_GRACE):
                await self._stdin.aclose()
                await self._process.wait()

    async def _read(self) -> Json | Outcome:
        turn = self._turn
        left = self._deadline - anyio.current_time()
        patience = left if turn.running else self._spec.stall_after
        if turn.blank_result:
            patience = AFTER_BLANK_RESULT
        elif turn.session is None:
            patience = max(patience, START_LIMIT)
        with anyio.move_on_after(min(patience, left)):
            try:
                return await self._next_message()
            except (anyio.IncompleteRead, anyio.DelimiterNotFound):
                return await self._died()
        if turn.blank_result:
            self._at_rest = True
            return Answered(turn.last_words)
        return Failed("overran" if left <= patience else "stalled")

    async def _next_message(self) -> Json:
        while True:
            await anyio.lowlevel.checkpoint_if_cancelled()
            line = await self._lines.receive_until(b"\n", MAX_LINE)
            with suppress(ValueError):  # a wrapper script's chatter
                if isinstance(message := _parsed(line), dict):
                    return message

    async def _died(self) -> Outcome:
        with anyio.move_on_after(EXIT_GRACE):
            await self._process.wait()
        code = self._process.returncode
        if self._turn.blank_result:
            return Answered(self._turn.last_words)
        why = f"{tail(self._stderr, 1000)}\n(exit status {code})".strip()
        if self._turn.session is None and code is not None and code > 0:
            return CannotRun("refused", why)
        return Failed("error", why)


def _parsed(line: bytes) -> object:
    message = json.loads(line.decode(errors="replace"))
    if rb"\ud" in line:  # JavaScript cuts strings in mid-emoji, and half of one cannot be stored
        return json.loads(json.dumps(message, ensure_ascii=False).encode(errors="replace"))
    return message
