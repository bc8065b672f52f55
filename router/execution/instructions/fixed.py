"""Decides whether a session keeps its system prompt and its tools. It nearly always does.

A provider caches a request by its beginning, and both come before the conversation. Changing
either has the whole conversation read again at the full price.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace

from relay.runs import Tool
from router.execution.instructions import updates
from router.execution.instructions.store import SessionPrompt

MAX_UPDATE = 8000  # characters; Claude Code shortens what a hook gives it above 10,000


def revised(stored: SessionPrompt | None, fresh: SessionPrompt) -> SessionPrompt:
    """`stored` with its changes, if it can be kept. Otherwise `fresh`, as for a new session."""
    if stored is None or updates.has_removal(stored.sections, fresh.sections):
        return fresh
    changes = updates.changes(stored.sections, fresh.sections)
    block = updates.update(changes).whole
    if len(block) > MAX_UPDATE or not _still_work(stored.tools, fresh.tools):
        return fresh
    # A new tool waits for the next session, unless the model is about to be told to use it.
    added = {tool.name for tool in fresh.tools} - {tool.name for tool in stored.tools}
    if any(f"`{name}`" in block for name in added):
        return fresh
    return replace(stored, changes=updates.batched(changes, stored.changes))


def _still_work(stored: Sequence[Tool], current: Sequence[Tool]) -> bool:
    """Whether each tool still exists, and takes the arguments that the session knows."""
    schemas = {tool.name: tool.schema for tool in current}
    return all(
        tool.name in schemas and _accepts(schemas[tool.name], tool.schema) for tool in stored
    )


def _accepts(schema: str, earlier: str) -> bool:
    if schema == earlier:
        return True
    (names, required), (old_names, old_required) = _arguments(schema), _arguments(earlier)
    return old_names <= names and required <= old_required


def _arguments(schema: str) -> tuple[set[str], set[str]]:
    """The names of all of a tool's arguments, and of the required ones."""
    parsed = json.loads(schema)
    return set(parsed.get("properties", ())), set(parsed.get("required", ()))
