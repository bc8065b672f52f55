"""The one wait before a call that can write: for `setup`, and then for the turn's checkpoint."""

from __future__ import annotations

from relay.runs import HookDecision, PendingToolCall
from router.execution.setup.waiting import SetupWait
from router.execution.turns.recorder import TurnRecorder

_MCP, _OURS = "mcp__", "mcp__chat_bridge__"
_STARTS_JOB = f"{_OURS}start_job"


def can_write(call: PendingToolCall) -> bool:
    """Whether the call may change the worktree. Any tool of the user's own MCP servers may."""
    if call.tool.startswith(_OURS):
        return call.tool == _STARTS_JOB
    return call.is_shell or bool(call.file) or call.tool.startswith(_MCP)


class WriteGate:
    """Both begin beside the model's request, so a turn that only reads waits for neither."""

    def __init__(self, setup: SetupWait, turn: TurnRecorder) -> None:
        self._setup, self._turn = setup, turn

    async def prepare(self) -> None:
        """Take the checkpoint ahead of the first write. What `setup` writes is not the turn's."""
        await self._setup.until_ended()
        await self._turn.take_early()

    async def admit(self, call: PendingToolCall) -> HookDecision:
        """Wait until the call may run. It is denied if `setup` has failed."""
        if not can_write(call):
            return self._setup.let_read(call)
        decision = await self._setup.wait(call)
        if not decision.deny:
            await self._turn.before_write()
        return decision
