"""A SOCKS5 proxy that connects a browser to an iteration's jobs, and to nothing else."""

from __future__ import annotations

import asyncio
import ipaddress
from collections.abc import Mapping
from contextlib import closing, suppress

MOST_BLOCKED = 20  # addresses remembered
_LOCAL_NAMES = ("localhost", "127.0.0.1", "::1", "0.0.0.0")  # noqa: S104
_NO_LOGIN = b"\x05\x00"
_CONNECTED, _NOT_ALLOWED = (bytes([5, reply, 0, 1, 0, 0, 0, 0, 0, 0]) for reply in (0, 2))
_CONNECT, _IPV4, _NAME = 1, 1, 3


class JobProxy:
    """It looks up no name, so a name that resolves to this machine leads nowhere."""

    def __init__(self, addresses: Mapping[int, str]) -> None:
        self._addresses = addresses  # of the jobs' servers, by port
        self.blocked: list[str] = []
        self.was_used = False

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Handle one connection from the browser."""
        with closing(writer), suppress(OSError, EOFError):
            command, host, port = await _read_request(reader, writer)
            self.was_used = True
            is_local = host in _LOCAL_NAMES or host.endswith(".localhost")
            if not (command == _CONNECT and is_local and port in self._addresses):
                self._note_blocked(f"{host}:{port}")
                writer.write(_NOT_ALLOWED)
                return
            from_job, to_job = await asyncio.open_connection(self._addresses[port], port)
            writer.write(_CONNECTED)
            await asyncio.gather(_forward(reader, to_job), _forward(from_job, writer))

    def _note_blocked(self, address: str) -> None:
        if address not in self.blocked and len(self.blocked) < MOST_BLOCKED:
            self.blocked.append(address)


async def _read_request(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> tuple[int, str, int]:
    """Greet the client, and return the command, host and port that it asks for."""
    _, method_count = await reader.readexactly(2)
    await reader.readexactly(method_count)
    writer.write(_NO_LOGIN)
    _, command, _, kind = await reader.readexactly(4)
    if kind == _NAME:
        [length] = await reader.readexactly(1)
        host = (await reader.readexactly(length)).decode(errors="replace")
    else:
        host = str(ipaddress.ip_address(await reader.readexactly(4 if kind == _IPV4 else 16)))
    return command, host, int.from_bytes(await reader.readexactly(2))


async def _forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(64 * 1024):
            writer.write(data)
            await writer.drain()
