"""What a sandboxed run may reach: hosts, which Claude Code asks about, and single ports.

Claude Code's request names no port, and allowing it opens them all. So a local address is never
allowed that way: the agent asks for one port with `SERVICE_TOOL`, and `forward.sh` carries it.
"""

from __future__ import annotations

import json
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from relay import addresses
from relay.agents.claude import wire
from relay.agents.claude.wire import Json
from relay.runs import Allow, Approval, Postpone, Refuse, RunSpec, Tool

HOST_REQUEST = "SandboxNetworkAccess"
SERVICE_TOOL = Tool(
    "reach_service",
    "Let sandboxed commands reach a server that runs outside the sandbox, on this machine or a "
    "private address, such as a database. The user is asked once.",
    json.dumps(
        {
            "type": "object",
            "properties": {
                "port": {"type": "integer"},
                "host": {"type": "string", "default": addresses.LOCALHOST},
                "reason": {"type": "string"},
            },
            "required": ["port"],
        }
    ),
)
BAD_SERVICE = "Give a port from 1 to 65535, and one host name or address with no wildcard."
_LOCAL = "{host} is allowed only one port at a time. To ask for one, call `{tool}`."
_ALLOWED = "The user allowed {host}. If a command failed while it waited, run it again."
_FIRST_UNPRIVILEGED_PORT, _PRIVILEGED_PORT_SHIFT = 1024, 10000
_PORTS_FOR_OTHER_HOSTS = range(20000, 30000)


def environment(spec: RunSpec, inherited: Mapping[str, str]) -> dict[str, str]:
    """The variables that have `forward.sh` run before each command, and then the user's file."""
    if spec.sandbox is None:
        return {}
    return {
        "CLAUDE_ENV_FILE": str(Path(__file__).with_name("forward.sh")),
        "HERMES_USER_ENV_FILE": inherited.get("CLAUDE_ENV_FILE", ""),
    }


class NetworkAccess:
    """One turn's requests for hosts and services. It does no I/O."""

    def __init__(self, spec: RunSpec) -> None:
        self.tools = (SERVICE_TOOL,) if spec.sandbox else ()
        self._cwd = spec.cwd
        self._hosts = spec.sandbox.allowed_hosts if spec.sandbox else ()
        self._services = list(spec.sandbox.services if spec.sandbox else ())
        self._is_applied = not self._services
        self._notes: dict[str, str] = {}  # by host
        self._refused: set[str] = set()  # in this batch of calls, whose retries must not ask again

    def host_approval(self, request: Json, commands: Iterable[str]) -> Approval | None:
        """What to ask the user, or None to deny it. `commands` are those that are running."""
        host = addresses.host(str(request["input"].get("host")))
        if host is None or host in self._refused:
            return None
        if addresses.is_local(host):
            self._notes[host] = _LOCAL.format(host=host, tool=SERVICE_TOOL.name)
            return None
        running = set(commands)
        suspects = {command for command in running if host in command.lower()} or running
        command = suspects.pop() if len(suspects) == 1 else ""
        return Approval(HOST_REQUEST, host, self._cwd, kind="host", command=command)

    def service_approval(self, arguments: Json) -> Approval | None:
        """What to ask the user about a call of `SERVICE_TOOL`, or None if it is malformed."""
        host = str(arguments.get("host") or addresses.LOCALHOST)
        if service := addresses.service(host, arguments.get("port")):
            reason = str(arguments.get("reason") or "")
            return Approval(
                SERVICE_TOOL.name, service, self._cwd, description=reason, kind="service"
            )
        return None

    def note(self, host: str, reply: Allow | Refuse | Postpone) -> None:
        """Keep a verdict for the model: Claude Code does not pass on a reply about a host."""
        if isinstance(reply, Allow):
            self._notes[host] = _ALLOWED.format(host=host)
        elif isinstance(reply, Refuse):
            self._notes[host] = reply.reason
            self._refused.add(host)

    def after_batch(self) -> Json:
        """The hook's reply that gives the model the notes."""
        text, self._notes = "\n\n".join(self._notes.values()), {}
        self._refused.clear()
        return wire.added_context("PostToolBatch", text)

    def before_tool(self) -> Iterator[Json]:
        """Open the services that the run began with, before its first tool call."""
        if not self._is_applied:
            yield self.open(())

    def open(self, services: Iterable[str]) -> Json:
        """The message that lets the process's later commands reach these services too."""
        self._services += services
        self._is_applied = True
        allowed = [*self._hosts, *(name for one in self._services for name in _spellings(one))]
        forwards = {_listening_port(service): service for service in self._services}
        settings = {
            "sandbox": {"network": {"allowedDomains": list(dict.fromkeys(allowed))}},
            "env": {"HERMES_FORWARDS": " ".join(f"{at}={to}" for at, to in forwards.items())},
        }
        return wire.control_request("apply_flag_settings", settings=settings)


def service_result(request: Json, service: str, refusal: str | None) -> Json:
    """The reply to a call of `SERVICE_TOOL`."""
    opened = f"Commands now reach {service} at 127.0.0.1:{_listening_port(service)}."
    if sys.platform == "darwin":  # see forward.sh
        opened = f"Commands now reach {service}, but only through the proxy in $HTTP_PROXY."
    return wire.tool_result(request, refusal or opened, is_error=refusal is not None)


def _spellings(service: str) -> list[str]:
    host, _, port = service.rpartition(":")
    names = addresses.LOOPBACK if host == addresses.LOCALHOST else (host,)
    return [f"{name}:{port}" for name in names]


def _listening_port(service: str) -> int:
    host, _, number = service.rpartition(":")
    if host != addresses.LOCALHOST:
        # Never its own port: tests that are meant for a local database would reach this one.
        return _PORTS_FOR_OTHER_HOSTS[zlib.crc32(service.encode()) % len(_PORTS_FOR_OTHER_HOSTS)]
    port = int(number)
    return port if port >= _FIRST_UNPRIVILEGED_PORT else port + _PRIVILEGED_PORT_SHIFT
