"""Recognises Claude Code's bare mode, which has no hooks, no login and no CLAUDE.md.

`--bare` and CLAUDE_CODE_SIMPLE turn it on, and it is announced as a future default of `-p`.
The init event has no flag for it, and `hooks_applied` stays true, so it shows only in what the
event lacks.
"""

from __future__ import annotations

from relay.agents.claude.wire import Json
from relay.runs import CannotRun, Prompt

FAULT = CannotRun("bare", "--bare")
# Claude Code answers this locally, so it produces an init event without a model request.
CHECK = Prompt("/cost", is_slash_command=True)

_USUAL_FIELDS = {"memory_paths", "messaging_socket_path"}
_USUAL_TOOLS = {"AskUserQuestion", "ExitPlanMode", "Skill", "Task", "WebFetch", "WebSearch"}


def is_possible(message: Json) -> bool:
    """Whether an init event lacks the usual fields: the only sign in a run with no tools."""
    is_init = message.get("subtype") == "init" and "tools" in message
    return is_init and _USUAL_FIELDS.isdisjoint(message)


def is_on(message: Json) -> bool:
    """Whether an init event lacks all the usual fields and tools, as only bare mode does."""
    tools = message["tools"] if is_possible(message) else []
    return bool(tools) and _USUAL_TOOLS.isdisjoint(tools)
