"""Reads and writes a Claude Code process's pipes, and notices when it hangs."""

from __future__ import annotations

import json
import signal
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import IO

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from relay.agents.api_errors import with_login
from relay.agents.claude import bare_mode, launch
from relay.agents.claude.gauges import GaugeReader
from relay.agents.claude.mcp_status import Handshake
from relay.agents.claude.sandbox.calls import start_failure
from relay.agents.claude.turn import Turn
from relay.agents.claude.wire import INITIALIZE, Json, initialize, update_block, user_message
from relay.processes.spawn import tail
from relay.runs import (
    Answered,
    Asked,
    CannotRun,
    Ended,
    Failed,
    Outcome,
    Postponed,
    Prompt,
    Reply,
    RunEvent,
    RunSpec,
    Update,
    Usage,
)
from relay.sandbox.limits import FileLimits

MAX_LINE = 256 * 1024 * 1024
# A shell that wraps the program reports a signal as 128 plus its number.
_KILLED = (-signal.SIGKILL, -signal.SIGTERM, 128 + signal.SIGKILL, 128 + signal.SIGTERM)
AFTER_BLANK_RESULT = 2.0  # seconds to wait for a real result after an empty one
EXIT_GRACE = 2.0
WAKE_LIMIT = 5.0  # seconds for an idle process to confirm a prompt
START_LIMIT = 60.0  # seconds allowed for startup, even if the stall limit is shorter


class Stream:
    """A `Run`. It reads only when asked for the next event, so it needs no task of its own."""

    def __init__(
        self,
        process: Process,
        stderr: IO[bytes],
        spec: RunSpec,
        login: str,
        limits: FileLimits | None,
    ) -> None:
        assert process.stdin and process.stdout
        self._process, self._stderr, self._login = process, stderr, login
        self._stdin, self._lines = process.stdin, BufferedByteReceiveStream(process.stdout)
        self._limits, self._gauges = limits, GaugeReader()
        self.is_unused = True  # it has had no prompt
        self._unconfirmed: set[str] = set()  # the requests that its first prompt must wait for
        self._handshake = Handshake(launch.has_server(spec))
        self._held: list[Json] = []  # the user's messages that wait for the handshake
        self.may_be_bare = False
        self.on_sandbox_failure: Callable[[str], None] = lambda _: None
        self._begin(spec)

    def _begin(self, spec: RunSpec, update: str = "") -> None:
        self._spec, self._turn = spec, Turn(spec, self._limits, update)
        self._deadline = anyio.current_time() + spec.max_seconds
        self._at_rest = False  # whether the process has reported the turn's result
        self._outcome: Outcome | None = None
        self._unread: Json | None = None

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    @property
    def reusable_session(self) -> str | None:
        """The session id if the process can be reused for the next prompt, else None."""
        turn = self._turn
        has_finished = isinstance(self._outcome, Answered | Asked)
        is_fit = has_finished and not (turn.has_drifted or turn.has_unread_steer)
        return turn.session if is_fit and self.is_alive else None

    @property
    def paused_session(self) -> str | None:
        """The session id if the turn has stopped to wait for the user, else None."""
        return self._turn.session if isinstance(self._outcome, Asked | Postponed) else None

    @property
    def message_ids(self) -> set[str]:
        return self._turn.message_ids

    async def stand_by(self) -> None:
        """Wait for a prompt until cancelled. Returns if an unused process has failed to start."""
        if not self.is_unused:
            await anyio.sleep_forever()
        # It may be exiting when a run takes it, so it must answer before it gets the prompt.
        self._unconfirmed.add(INITIALIZE)
        await self._next_response()

    async def open(
        self, spec: RunSpec, prompt: Prompt, update: str, changes: Sequence[Json] = ()
    ) -> bool:
        """Begin the first turn. Returns False, with no prompt sent, if one of `changes` fails."""
        self._begin(spec, update)
        await self.write(initialize(spec.system, prompt.is_slash_command))
        unconfirmed = self._unconfirmed | {change["request_id"] for change in changes}
        for change in changes:
            await self.write(change)
        with anyio.move_on_after(START_LIMIT):
            while unconfirmed and (response := await self._next_response()):
                if response.get("subtype") != "success":
                    break
                unconfirmed.discard(response.get("request_id", ""))
        if not unconfirmed:
            self.is_unused = False
            await self.write(user_message(prompt, update))
        return not unconfirmed

    async def _next_response(self) -> Json | None:
        """An unused process's next response to a request of ours, or None if it has failed.

        Its own requests, for our tools, are answered meanwhile, or it would go on without them.
        """
        with suppress(anyio.IncompleteRead, anyio.DelimiterNotFound):
            while (message := await self._next_message()).get("type") != "result":
                if message.get("type") == "control_response":
                    return dict(message["response"])
                if message.get("type") == "control_request":
                    with anyio.CancelScope(shield=True):
                        for reply in self._turn.read(message):
                            if isinstance(reply, dict):
                                await self.write(reply)
        return None

    async def wake(self, spec: RunSpec) -> bool:
        """Begin another turn. Returns whether the process has confirmed the prompt."""
        told = self._spec.update  # in the last turn, which the transcript may not hold yet
        update = update_block(spec.update, told.id if told else Update.NONE)
        self._begin(spec)
        await self.write(user_message(spec.prompt, update))
        with (
            suppress(anyio.IncompleteRead, anyio.DelimiterNotFound),
            anyio.move_on_after(WAKE_LIMIT),
        ):
            while self._unread is None:  # earlier messages belong to the previous turn
                message = await self._next_message()
                if (
                    message.get("command_uuid") == spec.prompt.id
                    or message.get("subtype") == "init"
                ):
                    self._unread = message
        return self._unread is not None

    async def __aiter__(self) -> AsyncIterator[RunEvent]:
        while isinstance(message := await self._read(), dict):
            self.may_be_bare |= bare_mode.is_possible(message)
            if bare_mode.is_on(message):
                with suppress(ProcessLookupError):
                    self._process.kill()  # at once: no hook would check its first tool call
                yield Ended(bare_mode.FAULT)
                return
            self._gauges.read(message)
            for item in self._turn.read(message):
                if isinstance(item, dict):
                    await self.write(item)
                    continue
                self._at_rest = message["type"] == "result"
                if isinstance(item, Ended):
                    self._outcome = item.outcome
                    yield self._ended(item.outcome, item.usage)
                    return
                yield item
        yield self._ended(message, self._turn.usage)

    def _ended(self, outcome: Outcome, usage: Usage) -> Ended:
        if isinstance(outcome, CannotRun) and outcome.cause == "sandbox":
            self.on_sandbox_failure(outcome.detail)
        return Ended(with_login(outcome, self._login), replace(usage, gauges=self._gauges.latest))

    async def send(self, reply: Reply) -> None:
        for message in self._turn.write(reply):
            await self.write(message)

    async def write(self, message: Json) -> None:
        if message["type"] == "user" and (self._held or not self._handshake.is_over):
            self._held.append(message)
        else:
            await self._write_now(message)

    async def _write_held(self) -> None:
        while self._held and self._handshake.is_over:
            await self._write_now(self._held[0])
            del self._held[0]  # only now, so that no later message can overtake it

    async def _write_now(self, message: Json) -> None:
        # Errors are ignored: the reading side reports a dead process, with its stderr.
        # It also reports one that does not read: asyncio buffers the whole line before it waits.
        line = json.dumps(message).encode() + b"\n"
        with (
            suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, ConnectionError),
            anyio.move_on_after(EXIT_GRACE),
        ):
            await self._stdin.send(line)

    async def finish(self) -> None:
        """Let a process whose turn is over save its session and exit by itself."""
        if self.is_unused and self._spec.session:
            with suppress(ProcessLookupError):
                self._process.kill()  # at any other end it would add a line to the transcript
        elif self._at_rest and not self._turn.has_unread_steer:
            with anyio.move_on_after(EXIT_GRACE):
                await self._stdin.aclose()
                await self._process.wait()

    async def _read(self) -> Json | Outcome:
        if unread := self._unread:
            self._unread = None
            return unread
        await self._write_held()
        turn = self._turn
        left = self._deadline - anyio.current_time()
        timeout = left if turn.running else self._spec.stall_after
        if turn.blank_result:
            timeout = AFTER_BLANK_RESULT
        elif turn.session is None:
            timeout = max(timeout, START_LIMIT)
        with anyio.move_on_after(min(timeout, left)):
            try:
                return await self._next_message()
            except (anyio.IncompleteRead, anyio.DelimiterNotFound):
                return await self._died()
        if turn.blank_result:
            self._at_rest = True
            return Answered(turn.latest_text)
        return Failed("overran" if left <= timeout else "stalled")

    async def _next_message(self) -> Json:
        while True:
            await anyio.lowlevel.checkpoint_if_cancelled()
            line = await self._lines.receive_until(b"\n", MAX_LINE)
            with suppress(ValueError):  # skip non-JSON output, such as a wrapper script's
                if isinstance(message := _parsed(line), dict):
                    self._handshake.read(message)
                    return message

    async def _died(self) -> Outcome:
        with anyio.move_on_after(EXIT_GRACE):
            await self._process.wait()
        code = self._process.returncode
        if self._turn.blank_result:
            return Answered(self._turn.latest_text)
        why = f"{tail(self._stderr, 1000)}\n(exit status {code})".strip()
        if self._turn.session is None and code is not None and code > 0:
            return start_failure(why) or CannotRun("refused", why)
        return Failed("killed" if code in _KILLED else "error", why)


def _parsed(line: bytes) -> object:
    message = json.loads(line.decode(errors="replace"))
    if rb"\ud" in line:  # JavaScript can cut an emoji in half, and a half cannot be stored
        return json.loads(json.dumps(message, ensure_ascii=False).encode(errors="replace"))
    return message
