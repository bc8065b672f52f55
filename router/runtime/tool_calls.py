"""Carries out the agent's call of one of the router's tools."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from relay import masking, runs
from relay.host import HostError
from router.model.records import Lane, Task
from router.runtime.context import AppContext
from router.runtime.feature import AgentTool, ToolCommand, ToolError, ToolImage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ToolCall:
    """One call, with the run's ways to have a command checked and approved."""

    app: AppContext
    lane: Lane
    task: Task
    called: runs.ToolCalled
    check: Callable[[runs.PendingToolCall], Awaitable[runs.HookDecision]]
    approve: Callable[[runs.ApprovalWanted], Awaitable[runs.Reply]]

    async def reply(self, tools: Mapping[str, AgentTool[Any]]) -> runs.Reply:
        """The tool's result, or else the user's refusal or a postponement."""

        async def call() -> str | ToolImage | ToolCommand:
            tool = tools[self.called.name]
            arguments = tool.arguments.model_validate_json(self.called.arguments)
            return await tool.call(self.app, self.lane, self.task, arguments)

        result = await self._attempt(call)
        return await self._run_command(result) if isinstance(result, ToolCommand) else result

    async def _run_command(self, wanted: ToolCommand) -> runs.Reply:
        call_id, name, cwd = self.called.id, self.called.name, self.lane.workspace.workdir
        summary = masking.head(" ".join(f"{name} {wanted.command}".split()), 300)
        decision = await self.check(
            runs.PendingToolCall(call_id, name, summary, wanted.command, cwd=cwd, is_shell=True)
        )
        if decision.pauses:
            return runs.Postpone(call_id)
        if decision.deny:
            return runs.ToolResult(call_id, decision.deny, is_error=True)
        if wanted.approval:
            verdict = await self.approve(runs.ApprovalWanted(call_id, wanted.approval))
            if not isinstance(verdict, runs.Allow):
                return verdict
        result = await self._attempt(wanted.run)
        assert isinstance(result, runs.ToolResult)
        text = "\n\n".join(filter(None, (result.text, decision.remind)))
        return runs.ToolResult(call_id, text, result.is_error)

    async def _attempt(
        self, call: Callable[[], Awaitable[str | ToolImage | ToolCommand]]
    ) -> runs.ToolResult | ToolCommand:
        try:
            result = await call()
        except (ToolError, HostError, ValidationError) as error:
            return runs.ToolResult(self.called.id, str(error), is_error=True)
        except Exception:
            log.exception("tool %s failed", self.called.name)
            return runs.ToolResult(self.called.id, "The router could not do that.", is_error=True)
        if isinstance(result, ToolImage):
            return runs.ToolResult(self.called.id, result.text, image=result.base64)
        return runs.ToolResult(self.called.id, result) if isinstance(result, str) else result
