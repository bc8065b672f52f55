"""Finds a free port for a job, and the addresses that a job's processes listen on."""

from __future__ import annotations

import socket
from collections.abc import Collection
from contextlib import suppress

import psutil

from relay.processes import reaper

# The loopback address that reaches a server, by the address that it is bound to.
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "127.0.0.1": "127.0.0.1", "::": "::1", "::1": "::1"}  # noqa: S104


def free_port(taken: Collection[int]) -> int:
    """A port that nothing is bound to. `taken` are those promised to jobs that may bind later."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port: int = probe.getsockname()[1]
        if port not in taken:
            return port


def listening(pid: int) -> dict[int, str]:
    """The loopback address of each port that this process or a descendant listens on.

    The sockets are looked up and not tried, so another program's server is never taken for one.
    """
    found: dict[int, str] = {}
    for process in reaper.family_of(pid):
        with suppress(psutil.Error, OSError):
            for connection in process.net_connections("tcp"):
                if connection.status == psutil.CONN_LISTEN and connection.laddr:
                    ip, port = connection.laddr
                    if ip in _LOOPBACK:
                        found[port] = _loopback_for(ip)
    return found


def _loopback_for(ip: str) -> str:
    """Node binds `::` by default, even in a container that has no `::1`. It then takes IPv4."""
    own = (one.address for interface in psutil.net_if_addrs().values() for one in interface)
    return "127.0.0.1" if ip == "::" and "::1" not in own else _LOOPBACK[ip]
