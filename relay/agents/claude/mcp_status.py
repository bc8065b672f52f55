"""Learns which of the user's MCP servers have started, and which have failed to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from relay.agents.claude.wire import SERVER, Json, control_request
from relay.runs import McpServersChecked

REQUEST_ID = "mcp-status"


class McpStatus:
    def __init__(self) -> None:
        self._has_pending = False

    def read(self, servers: Sequence[Json]) -> Iterator[McpServersChecked]:
        states = {s["name"]: s.get("status") for s in servers if s["name"] != SERVER}
        self._has_pending = "pending" in states.values()
        failed = tuple(name for name, state in states.items() if state == "failed")
        connected = tuple(name for name, state in states.items() if state == "connected")
        if failed or connected:
            yield McpServersChecked(failed, connected)

    def ask_again(self) -> Iterator[Json]:
        """Request the status again if a server was pending: the CLI reports no late failure."""
        if self._has_pending:
            self._has_pending = False
            yield control_request("mcp_status", REQUEST_ID)
