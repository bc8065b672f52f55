"""Learns which MCP servers have started, and which have failed to: the user's, and ours."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from relay.agents.claude.wire import INITIALIZE, SERVER, Json, control_request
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


class Handshake:
    """Follows a new process until it has asked for our tools. A prompt must wait for that.

    If we were killed in between, the process would send the prompt without them, and the provider
    would read the whole conversation again at the full price.
    """

    def __init__(self, has_server: bool) -> None:
        self.is_over = not has_server
        self._has_begun = False

    def read(self, message: Json) -> None:
        match message:
            case {"request": {"subtype": "mcp_message", "message": {"method": method}}}:
                self._has_begun = True
                self.is_over |= method == "tools/list"
            case {"response": {"request_id": request_id}} if request_id == INITIALIZE:
                self.is_over |= not self._has_begun  # a policy may have blocked our server
