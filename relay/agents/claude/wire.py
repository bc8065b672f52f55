"""Builds and parses Claude Code's stream-json messages."""

from __future__ import annotations

import base64
import json
import re
import uuid
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from relay import masking
from relay.runs import (
    QUESTION_TOOL,
    Approval,
    Clarification,
    HookDecision,
    Option,
    PendingToolCall,
    Prompt,
    PromptTaken,
    Todo,
    Tool,
    ToolStarted,
    Update,
    Usage,
    digest,
)

Json = dict[str, Any]

# The MCP server that our tools appear under. Providers have billed requests differently by the
# product names in them, so this avoids our product's name.
SERVER = "chat_bridge"
# A model repeats the names that it finds in its session, which may be from an earlier release.
_OLD_TOOL_NAMES = {
    f"mcp__hermes__{name}": f"mcp__{SERVER}__{name}"
    for name in (
        "deliver",
        "propose_rule",
        "save_memory",
        "search_history",
        "send_file",
        "start_iteration",
    )
}
ASK, EXIT_PLAN = "AskUserQuestion", "ExitPlanMode"
BEFORE_TOOL, AFTER_BATCH, AT_END = "before-tool", "after-batch", "at-end"
AT_COMMAND, AFTER_COMPACTION = "at-command", "after-compaction"
INITIALIZE = "initialize"  # both the request's subtype and its id
UPDATE_TAG = "instructions-update"  # sessions' transcripts are searched for it

MAX_IMAGE = 3_700_000  # the API's 5 MB once encoded. The agent's Read tool shrinks larger ones
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_WRITERS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_WRITTEN = ("content", "new_string", "new_source")
_SUMMARY_KEYS = ("command", "file_path", "pattern", "url", "query", "skill", "description", "path")


def initialize(system: str, for_slash_command: bool) -> Json:
    # A check that fails or goes unanswered blocks its tool, so none runs once we are dead. The
    # timeout is long because checks queue up while an approval waits for the user.
    hooks = {
        "PreToolUse": [{"hookCallbackIds": [BEFORE_TOOL], "onFailure": "block", "timeout": 3600}],
        "PostToolBatch": [{"hookCallbackIds": [AFTER_BATCH], "timeout": 3600}],
        "Stop": [{"hookCallbackIds": [AT_END], "timeout": 3600}],
        "SessionStart": [{"hookCallbackIds": [AFTER_COMPACTION], "matcher": "compact"}],
    }
    if for_slash_command:  # its message is one string, with no room for a block of ours
        hooks["UserPromptSubmit"] = [{"hookCallbackIds": [AT_COMMAND]}]
    return control_request(
        INITIALIZE,
        request_id=INITIALIZE,
        hooks=hooks,
        appendSystemPrompt=system.replace(QUESTION_TOOL, ASK),
        toolAliases=_OLD_TOOL_NAMES,
    )


def control_request(subtype: str, request_id: str = "", **arguments: object) -> Json:
    """A request of ours to the process. Its response quotes the id, which is random by default."""
    return {
        "type": "control_request",
        "request_id": request_id or str(uuid.uuid4()),
        "request": {"subtype": subtype, **arguments},
    }


def update_block(update: Update | None, latest: str | None) -> str:
    """The block for a conversation whose latest update is `latest`. Empty if it needs none."""
    if not (update and (text := update.text_after(latest))):
        return ""
    return f'<{UPDATE_TAG} id="{update.id}">\n{text.replace(QUESTION_TOOL, ASK)}\n</{UPDATE_TAG}>'


def added_context(hook: str, text: str) -> Json:
    """The reply to a hook that gives the model this text, if there is any."""
    context = {"hookEventName": hook, "additionalContext": text}
    return {"hookSpecificOutput": context} if text else {}


def user_message(prompt: Prompt, update: str = "") -> Json:
    texts = [text for text in (prompt.text, *prompt.context, update) if text.strip()]
    blocks = [{"type": "text", "text": text} for text in texts]
    # Images go last: the CLI adds a newline to a text that follows one.
    blocks += filter(None, map(_image, prompt.files))
    return {
        "type": "user",
        "uuid": prompt.id,
        "message": {"role": "user", "content": prompt.text if prompt.is_slash_command else blocks},
        "client_composed": not prompt.is_slash_command,  # keeps `/clear` and `@file` as text
    }


def prompt_taken(prompt: Prompt) -> PromptTaken:
    content = user_message(replace(prompt, files=()))["message"]["content"]
    first = content if isinstance(content, str) else "".join(b["text"] for b in content[:1])
    return PromptTaken(prompt.id, digest(first))


def _image(path: str) -> Json | None:
    file = Path(path)
    if not file.is_file() or file.stat().st_size > MAX_IMAGE:
        return None
    data = file.read_bytes()
    for kind, magic in _IMAGES.items():
        if re.match(magic, data, re.S):
            source = {"type": "base64", "media_type": kind, "data": base64.b64encode(data).decode()}
            return {"type": "image", "source": source}
    return None


def response(request_id: str, body: Json) -> Json:
    answer = {"subtype": "success", "request_id": request_id, "response": body}
    return {"type": "control_response", "response": answer}


def blocked(reason: str) -> Json:
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def hook_response(request: Json, decision: HookDecision) -> Json:
    if request["callback_id"] == AT_END:
        return {"decision": "block", "reason": decision.deny} if decision.deny else {}
    return blocked(decision.deny) if decision.deny else added_context("PreToolUse", decision.remind)


def pending_call(request_id: str, call: Json) -> PendingToolCall:
    name, arguments = call["tool_name"], call["tool_input"]
    made = partial(
        PendingToolCall, request_id, name, tool_started(name, arguments).summary, cwd=call["cwd"]
    )
    if name == "Bash":
        return made(str(arguments.get("command", "")), is_shell=True)
    if name in _WRITERS:
        edits = (arguments, *arguments.get("edits", []))
        text = "\n".join(str(edit[key]) for edit in edits for key in _WRITTEN if key in edit)
        return made(text, str(arguments.get("file_path") or arguments.get("notebook_path")))
    acts = name.startswith(("mcp__", "Web", "Skill")) and not name.startswith(f"mcp__{SERVER}__")
    return made(f"{name} {json.dumps(arguments, ensure_ascii=False)}" if acts else "")


def denied(reason: str) -> Json:
    return {"behavior": "deny", "message": reason}


def allowed(request: Json, always: bool, mode_after_plan: str) -> Json:
    # Kept for this process only: saved rules would be written into the user's own checkout.
    changes: list[Json] = []
    if request["tool_name"] == EXIT_PLAN:
        changes.append({"type": "setMode", "mode": mode_after_plan})
    elif always:
        changes.append({"type": "addRules", "rules": _suggested(request), "behavior": "allow"})
    updates = [change | {"destination": "session"} for change in changes]
    return {"behavior": "allow", "updatedInput": request["input"], "updatedPermissions": updates}


def mcp_response(call: Json, result: Json) -> Json:
    return {"mcp_response": {"jsonrpc": "2.0", "id": call.get("id"), "result": result}}


def tool_result(request: Json, text: str, is_error: bool, image: str = "") -> Json:
    content = [{"type": "text", "text": text}]
    if image:
        kind = "image/jpeg" if image.startswith("/9j/") else "image/png"
        content.append({"type": "image", "data": image, "mimeType": kind})
    return mcp_response(request["message"], {"content": content, "isError": is_error})


def mcp_result(call: Json, tools: Sequence[Tool]) -> Json:
    """The result of any MCP method but a tool call."""
    match call:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            about = {"name": SERVER, "version": "1"}
            return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
        case {"method": "tools/list"}:
            return {
                "tools": [
                    {
                        "name": t.name,
                        "description": t.description,
                        "inputSchema": json.loads(t.schema),
                        "_meta": {"anthropic/alwaysLoad": not t.is_deferred},
                    }
                    for t in tools
                ]
            }
    return {}


def approval(request: Json, cwd: str, plan_as_text: str, sandboxed: bool) -> Approval:
    tool, arguments = request["tool_name"], dict(request["input"])
    if tool == EXIT_PLAN:
        plan = str(arguments.get("plan") or "")
        return Approval(tool, plan if plan.strip() else plan_as_text, cwd, is_plan=True)
    rules = tuple(
        permission_rule(rule["toolName"], rule.get("ruleContent", ""))
        for rule in _suggested(request)
    )
    if tool != "Bash":
        detail = json.dumps(arguments, ensure_ascii=False, indent=1, sort_keys=True)
        return Approval(tool, detail, cwd, rules)
    description, why = str(arguments.get("description", "")), request.get("decision_reason_type")
    call = Approval(tool, arguments["command"], cwd, rules, description=description)
    if why == "sandboxOverride" or (sandboxed and arguments.get("dangerouslyDisableSandbox")):
        return replace(call, kind="escape", rules=())
    # What the user's own rule or hook wants asked is asked every time, whatever is granted.
    return replace(call, rules=()) if is_asked_by_rule(request) else replace(call, kind="command")


def is_asked_by_rule(request: Json) -> bool:
    """Whether one of the user's `ask` rules or hooks wants the question put."""
    is_rule = request.get("decision_reason_type") in ("rule", "hook")
    return is_rule or "matched_ask_rule" in request


def permission_rule(tool: str, content: str) -> str:
    """A rule in Claude Code's syntax, such as `Bash(npm test *)`."""
    escaped = re.sub(r"([\\()])", r"\\\1", content)
    return f"{tool}({escaped})" if content else tool


def _suggested(request: Json) -> list[Json]:
    return [
        rule
        for suggestion in request.get("permission_suggestions") or []
        if suggestion.get("type") == "addRules" and suggestion.get("behavior") == "allow"
        for rule in suggestion["rules"]
    ]


def clarifications(arguments: Json) -> list[Clarification]:
    """The questions in a call, or none if it is malformed: the CLI tells the model so."""
    try:
        return [
            Clarification(
                str(item["question"]),
                str(item.get("header", "")),
                tuple(
                    Option(
                        str(o["label"]), str(o.get("description", "")), str(o.get("preview", ""))
                    )
                    for o in item["options"]
                ),
                item.get("multiSelect") is True,
            )
            for item in arguments["questions"]
        ]
    except (KeyError, TypeError, AttributeError):
        return []


def tool_started(name: str, arguments: Json) -> ToolStarted:
    subject = next((arguments[key] for key in _SUMMARY_KEYS if arguments.get(key)), "")
    tool = name.removeprefix(f"mcp__{SERVER}__")
    summary = masking.head(" ".join(f"{tool} {subject}".split()), 300)
    match name, arguments:
        case "TodoWrite", {"todos": [*items]} if all(isinstance(item, dict) for item in items):
            todos = (Todo(str(item.get("content")), str(item.get("status"))) for item in items)
            return ToolStarted(summary, tuple(todos))
    return ToolStarted(summary)


def usage(result: Json) -> Usage:
    # `total_cost_usd` adds up over resumes, and `usage` leaves subagents out.
    models = (result.get("model_usage_since_last_result") or {}).values()
    kinds = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    fresh, output, read, written = (sum(model.get(kind, 0) for model in models) for kind in kinds)
    cost = sum(model.get("costUSD", 0) for model in models)
    return Usage(fresh + output + read + written, cost, fresh, output, read, written)
