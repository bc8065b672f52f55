"""Follows one turn of Claude Code's protocol, with no I/O: messages in, events and replies out.

A question and a postponed approval end the turn the same way: the call is denied, and the hook
after its batch stops the agent. The answer is then an ordinary message to the resumed session,
which needs no living process, and works in a successor session too.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import assert_never

from relay.agents.claude import mcp_status, wire
from relay.agents.claude.failures import Failures
from relay.agents.claude.launch import READ_ONLY_TOOLS
from relay.agents.claude.network import access
from relay.agents.claude.sandbox import calls
from relay.agents.claude.texts import Texts
from relay.agents.claude.wire import Json
from relay.runs import (
    JOB_TOOL,
    Allow,
    Answered,
    Approval,
    ApprovalWanted,
    Asked,
    Clarification,
    Compacted,
    Ended,
    Failed,
    HookDecision,
    Mode,
    ModeChanged,
    ModelResponded,
    OpenServices,
    Outcome,
    Postpone,
    Postponed,
    Prompt,
    Refuse,
    Reply,
    RunEvent,
    RunSpec,
    Started,
    Steer,
    Steered,
    SubagentsChanged,
    SubagentStarted,
    Todo,
    ToolCalled,
    ToolFinished,
    ToolResult,
    TurnEnding,
    Update,
    Usage,
)
from relay.sandbox.limits import FileLimits

ASKED = "Every question in this message is now with the user. Their next message is the answer."
POSTPONED = "NOT RUN: this waits for the user's approval. Their next message will say."
PAUSING = "NOT RUN: the turn is pausing for the user. Call it again afterwards if it is needed."
READ_ONLY = "This conversation is read-only."
NO_SUCH_HOST = "Only a single host on the internet can be allowed this way."
SUBAGENT_STALLED = "Agent stalled"


class Turn:
    def __init__(self, spec: RunSpec, limits: FileLimits | None = None, update: str = "") -> None:
        self._spec = spec
        self._update = update  # the block that is due with the prompt
        self.session: str | None = None
        self.usage = Usage()
        self.running: dict[str, str] = {}  # tool calls without a result yet, and their summaries
        self.blank_result = False  # the real one may follow
        self.message_ids = {spec.prompt.id}  # of the messages this turn added to the session
        # Whether the process may now behave differently from a new one with the same arguments.
        self.has_drifted = spec.prompt.is_slash_command
        self._has_responded = self._asked = self._postponed = False
        self._requests: dict[str, Json] = {}
        self._cwds: dict[str, str] = {}
        self._commands: dict[str, str] = {}  # the shell commands under way, by call
        self._approvals: dict[str, Approval] = {}  # by request
        self._network = access.NetworkAccess(spec)
        self._sandbox = calls.SandboxedCalls(limits)
        self._subagents: dict[str, Todo] = {}
        self._steers: dict[str, Prompt] = {}
        self._questions: list[Clarification] = []
        self._texts = Texts()
        self._servers = mcp_status.McpStatus()
        self._failures = Failures()

    def read(self, message: Json) -> Iterator[RunEvent | Json]:
        """Yield events for the caller, and messages to write back. Unknown kinds are skipped."""
        if message.get("type") in ("user", "assistant"):
            self.message_ids.add(message.get("uuid", ""))
        match message:
            case {"type": "control_request", "request_id": request_id, "request": request}:
                yield from self._before_request(request)
                yield self._sandbox.check(request_id, request) or self._on_request(
                    request_id, request
                )
            case {"response": {"request_id": str(key)} as reply} if key.startswith(calls.CHECK):
                yield self._on_sandbox_checked(reply)
            case {"response": {"request_id": mcp_status.REQUEST_ID, "response": status}}:
                yield from self._servers.read(status.get("mcpServers", []))
            case {"subtype": "init"} if self._spec.sandbox and not message.get("sandbox_enabled"):
                yield Ended(calls.NOT_STARTED)
            case {"type": "system", "subtype": "init", "session_id": session}:
                self.blank_result = False
                if session != self.session:
                    self.session = session
                    yield Started(session, tuple(p["name"] for p in message.get("plugins", [])))
                    yield wire.prompt_taken(self._spec.prompt)
                yield from self._servers.read(message.get("mcp_servers", []))
            case {"type": "system", "subtype": "compact_boundary"}:
                yield Compacted()
            case {"type": "system", "subtype": "task_started" | "task_notification"}:
                yield from self._on_subagent(message)
            case {"type": "system", "subtype": "status", "permissionMode": mode}:
                self.has_drifted = True
                yield ModeChanged(mode == "plan")
            case (
                {"type": "system", "subtype": "api_retry"}
                | {"type": "rate_limit_event"}
                | {"type": "assistant", "is_api_error_message": True}
            ):
                if fault := self._failures.read(message):
                    yield Ended(fault, self.usage)
            case {"type": "stream_event"}:
                yield from self._on_model_output()
            case {"type": "assistant", "message": {"content": [*blocks]}}:
                yield from self._on_model_output()
                yield from self._on_assistant(blocks, message)
            case {"type": "user", "message": {"content": [*blocks]}}:
                yield from self._on_tool_results(blocks)
            case {"type": "command_lifecycle", "state": "started", "command_uuid": prompt_id}:
                if prompt_id in self._steers:
                    yield wire.prompt_taken(self._steers.pop(prompt_id))
                    self._texts.expect_reply()
                    yield Steered(prompt_id)
            case {"type": "result"}:
                self.usage += wire.usage(message)
                if outcome := self._outcome(message):
                    yield Ended(outcome, self.usage)
                else:
                    self.blank_result = True

    def write(self, reply: Reply) -> Iterator[Json]:
        """Yield the messages that carry a reply."""
        match reply:
            case Steer(prompt):
                self._steers[prompt.id] = prompt
                yield wire.user_message(prompt)
            case OpenServices() if self._spec.sandbox is None:
                pass  # its commands have the machine's network
            case OpenServices(services):
                self.has_drifted = True  # a process cannot be made to close them again
                yield self._network.open(services)
            case Allow() | Refuse() | Postpone() if reply.id not in self._approvals:
                yield from self.write(self._without_result(reply))
            case Allow() | Refuse() | Postpone():
                approval = self._approvals.pop(reply.id)
                if approval.kind == "service" and isinstance(reply, Allow):
                    yield from self.write(OpenServices((approval.detail,)))
                yield wire.response(reply.id, self._verdict(approval, reply))
            case HookDecision(request_id):
                self._postponed |= reply.pauses
                body = wire.hook_response(self._requests.pop(request_id), reply)
                yield wire.response(request_id, body)
            case ToolResult(request_id, text, is_error, image):
                body = wire.tool_result(self._requests.pop(request_id), text, is_error, image)
                yield wire.response(request_id, body)
            case _:
                assert_never(reply)

    def _without_result(self, reply: Allow | Refuse | Postpone) -> ToolResult:
        """End a call of our own tool. `Allow` comes only if the router restarted just after it."""
        self._postponed |= isinstance(reply, Postpone)
        why = POSTPONED if isinstance(reply, Postpone) else "It was interrupted. Call it again."
        return ToolResult(reply.id, reply.reason if isinstance(reply, Refuse) else why, True)

    def _verdict(self, approval: Approval, reply: Allow | Refuse | Postpone) -> Json:
        request = self._requests.pop(reply.id)
        self._postponed |= isinstance(reply, Postpone)
        refusal = reply.reason if isinstance(reply, Refuse) else POSTPONED
        if approval.kind == "service":
            is_allowed = isinstance(reply, Allow)
            return access.service_result(request, approval.detail, None if is_allowed else refusal)
        if approval.kind == "host":
            self._network.note(approval.detail, reply)
        if not isinstance(reply, Allow):
            return wire.denied(refusal)
        mode = Mode.EDIT if self._spec.mode == Mode.PLAN else self._spec.mode
        body = wire.allowed(request, reply.always, mode)
        # An allowed host stays open for as long as the process lives.
        self.has_drifted |= bool(body["updatedPermissions"]) or approval.kind == "host"
        return body

    @property
    def latest_text(self) -> str:
        return self._texts.latest

    @property
    def has_unread_steer(self) -> bool:
        """Whether a mid-turn message is unread. The CLI would start an unwatched turn for it."""
        return bool(self._steers)

    @property
    def _pausing(self) -> bool:
        return self._asked or self._postponed

    def _before_request(self, request: Json) -> Iterator[RunEvent | Json]:
        if request.get("callback_id") == wire.BEFORE_TOOL:
            yield from self._network.before_tool()
        if request.get("callback_id") in (wire.AFTER_BATCH, wire.AT_END):
            yield from self._servers.ask_again()
        if request.get("callback_id") == wire.AT_END:
            yield from self._texts.at_end()

    def _on_request(self, request_id: str, request: Json) -> RunEvent | Json:
        body: Json = {}
        match request:
            case {"callback_id": wire.BEFORE_TOOL, "input": call}:
                self._cwds[call["tool_use_id"]] = call["cwd"]
                if call["tool_name"] == "Bash":
                    self._commands[call["tool_use_id"]] = str(call["tool_input"].get("command"))
                if self._spec.read_only and not _only_reads(call["tool_name"]):
                    body = wire.blocked(READ_ONLY)
                elif refusal := self._sandbox.refusal(call):
                    body = wire.blocked(refusal)
                elif self._spec.guarded:
                    self._requests[request_id] = request
                    return wire.pending_call(request_id, call)
            case {"callback_id": wire.AT_END} if self._spec.guarded and not self._pausing:
                self._requests[request_id] = request
                return TurnEnding(request_id)
            case {"callback_id": wire.AFTER_BATCH} if self._pausing:
                body = {"continue": False}
            case {"callback_id": wire.AFTER_BATCH}:
                body = self._network.after_batch()
            case {"callback_id": wire.AT_COMMAND | wire.AFTER_COMPACTION, "input": event}:
                body = wire.added_context(event["hook_event_name"], self._update_at(request))
            case {"subtype": "can_use_tool"} if self._postponed:
                body = wire.denied(PAUSING)
            case {"subtype": "can_use_tool", "tool_name": wire.ASK, "input": arguments}:
                self._asked = True
                self._add_questions(arguments)
                body = wire.denied(ASKED)
            case {"subtype": "can_use_tool"} if self._asked:
                body = wire.denied(PAUSING)
            case {"subtype": "can_use_tool", "tool_name": access.HOST_REQUEST}:
                if host := self._network.host_approval(request, self._commands.values()):
                    return self._want(request_id, request, host)
                body = wire.denied(NO_SUCH_HOST)
            case {"subtype": "can_use_tool"}:
                cwd = self._cwds.get(request.get("tool_use_id", ""), self._spec.cwd)
                approval = wire.approval(request, cwd, self._texts.plan, bool(self._spec.sandbox))
                return self._want(request_id, request, approval)
            case {"subtype": "mcp_message", "message": {"method": "tools/call", "params": call}}:
                return self._on_own_tool(request_id, request, call)
            case {"subtype": "mcp_message", "message": call}:
                tools = (*self._spec.tools, *self._network.tools)
                body = wire.mcp_response(call, wire.mcp_result(call, tools))
        return wire.response(request_id, body)

    def _update_at(self, hook: Json) -> str:
        """The update that the model needs within this turn, where no message can carry it."""
        if hook["callback_id"] == wire.AT_COMMAND:
            due, self._update = self._update, ""  # a mid-turn message calls this hook again
            return due
        prompt = self._spec.prompt
        ends_turn = prompt.is_slash_command and prompt.text.split()[:1] == ["/compact"]
        if ends_turn or "agent_id" in hook["input"]:
            return ""
        update = self._spec.update
        return wire.update_block(update, None) if update and update.id != Update.NONE else ""

    def _on_sandbox_checked(self, reply: Json) -> RunEvent | Json:
        request_id, request, is_confined = self._sandbox.checked(reply)
        if is_confined and not self._pausing:
            return wire.response(request_id, calls.allowed(request))
        return self._on_request(request_id, request)

    def _on_own_tool(self, request_id: str, request: Json, call: Json) -> RunEvent | Json:
        arguments = call.get("arguments", {})
        is_held_back = self._pausing and call["name"] == JOB_TOOL
        if not is_held_back and call["name"] not in (tool.name for tool in self._network.tools):
            self._requests[request_id] = request
            return ToolCalled(request_id, call["name"], json.dumps(arguments))
        if not self._pausing and (service := self._network.service_approval(arguments)):
            return self._want(request_id, request, service)
        error = PAUSING if self._pausing else access.BAD_SERVICE
        return wire.response(request_id, wire.tool_result(request, error, is_error=True))

    def _want(self, request_id: str, request: Json, approval: Approval) -> ApprovalWanted:
        self._requests[request_id], self._approvals[request_id] = request, approval
        return ApprovalWanted(request_id, approval)

    def _on_model_output(self) -> Iterator[RunEvent]:
        if not self._has_responded:
            self._has_responded = True
            yield ModelResponded()

    def _on_assistant(self, blocks: list[Json], message: Json) -> Iterator[RunEvent]:
        # An aborted message is asked for again, and a subagent writes for the main agent.
        is_for_user = not (message.get("parent_tool_use_id") or message.get("aborted"))
        for block in blocks:
            if is_for_user and block.get("type") == "tool_use":
                yield from self._texts.before_tool_call()
            match block:
                case {"type": "text", "text": text} if is_for_user and text.strip():
                    yield from self._texts.add(text, message["message"].get("id", ""))
                case {"type": "tool_use", "name": wire.ASK, "input": arguments}:
                    # A second call in one message is skipped by the CLI, and seen only here.
                    self._add_questions(arguments)
                case {"type": "tool_use", "id": call_id, "name": name, "input": dict(arguments)}:
                    started = wire.tool_started(name, arguments)
                    self.running[call_id] = started.summary
                    yield started

    def _on_subagent(self, message: Json) -> Iterator[RunEvent]:
        match message:
            case {"status": "failed", "summary": str(why)} if why.startswith(SUBAGENT_STALLED):
                yield Ended(Failed("stalled"), self.usage)
                return
            case {"task_type": "local_agent", "task_id": agent, "description": text}:
                self._subagents[agent] = Todo(str(text), "in_progress")
                yield SubagentStarted(agent)
            case {"task_id": agent, "status": status} if agent in self._subagents:
                state = "completed" if status == "completed" else "failed"
                self._subagents[agent] = Todo(self._subagents[agent].text, state)
            case _:  # a long shell command is a task too
                return
        yield SubagentsChanged(tuple(self._subagents.values()))

    def _on_tool_results(self, blocks: list[Json]) -> Iterator[RunEvent]:
        for block in blocks:
            if (call_id := block.get("tool_use_id")) is None:
                continue
            self._cwds.pop(call_id, None)
            self._commands.pop(call_id, None)
            if self.running.pop(call_id, None):
                yield ToolFinished(next(reversed(self.running.values()), ""))
            elif not self._asked:  # the CLI rejected a question's shape
                self._questions.clear()

    def _add_questions(self, arguments: Json) -> None:
        self._questions += [q for q in wire.clarifications(arguments) if q not in self._questions]

    def _outcome(self, result: Json) -> Outcome | None:
        text = str(result.get("result") or "")
        if self._postponed:
            return Postponed()
        if self._asked:
            return Asked(tuple(self._questions), self.latest_text)
        if not result.get("is_error"):  # `subtype` says "success" even for an API error
            return Answered(text) if text.strip() else None
        return self._failures.outcome(result)


def _only_reads(tool: str) -> bool:
    return tool in READ_ONLY_TOOLS or tool.startswith(f"mcp__{wire.SERVER}__")
