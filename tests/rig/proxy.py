"""A loopback HTTP proxy that lists what it carries and can be switched off and on."""

from __future__ import annotations

import asyncio
import contextlib
import re
import socket
from asyncio import StreamReader, StreamWriter
from typing import Self

from yarl import URL

VIA = "1.1 rig-proxy"  # added to each request, so that a server can tell which ones came this way
LOOPBACK = {"127.0.0.1": "127.0.0.1", "localhost": "127.0.0.1", "::1": "::1"}
REFUSAL = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


def destination(target: str) -> tuple[str, int] | None:
    """Where a request's target leads, or None unless it is plain HTTP or WebSocket on loopback."""
    url = URL(target)
    if url.scheme in ("http", "ws") and url.host in LOOPBACK:
        return LOOPBACK[url.host], url.port
    return None


class Proxy:
    """`seen` has "METHOD /path" for every request, carried or refused."""

    def __init__(self) -> None:
        self.url = ""
        self.seen: list[str] = []
        self._server: asyncio.Server | None = None
        self._clients: dict[asyncio.Task[None], StreamWriter] = {}

    async def __aenter__(self) -> Self:
        self._reserve(0)
        self.url = f"http://127.0.0.1:{self._port}"
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()
        self._socket.close()

    async def start(self) -> None:
        if self._server is None:
            self._server = await asyncio.start_server(self._accept, sock=self._socket)

    async def stop(self) -> None:
        """Fault: refuse new connections and cut the open ones, until `start`."""
        if self._server:
            self._server.close()
            self._server = None
            self._reserve(self._port)
        for task, client in self._clients.items():
            client.transport.abort()
            task.cancel()
        await asyncio.gather(*self._clients, return_exceptions=True)

    def _reserve(self, port: int) -> None:
        # Bound but not listening: connections are refused, and a parallel test cannot get the port.
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(("127.0.0.1", port))
        self._port = self._socket.getsockname()[1]

    def _accept(self, reader: StreamReader, client: StreamWriter) -> None:
        if self._server is None:  # accepted just before `stop`
            client.transport.abort()
            return
        task = asyncio.create_task(self._carry(reader, client))
        self._clients[task] = client
        task.add_done_callback(self._clients.pop)

    async def _carry(self, reader: StreamReader, client: StreamWriter) -> None:
        """Requests are parsed one by one; answers are only copied back."""
        servers: dict[tuple[str, int], StreamWriter] = {}
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError, EOFError):
            stack.callback(client.close)
            while (first := await reader.readexactly(1)).isalpha():
                line, _, headers = (first + await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")
                method, target, version = line.decode().split()
                url = URL(target, encoded=True)
                self.seen.append(f"{method} {target if method == 'CONNECT' else url.raw_path}")
                if (address := destination(target)) is None:
                    client.write(REFUSAL)
                    return
                if address not in servers:
                    answers, servers[address] = await asyncio.open_connection(*address)
                    stack.callback(servers[address].close)
                    stack.callback(asyncio.create_task(_copy(answers, client)).cancel)
                server = servers[address]
                head = f"{method} {url.raw_path_qs} {version}\r\nVia: {VIA}\r\n".encode() + headers
                server.write(head + await _body(reader, headers))
            if servers:  # no method starts like that, so it is a WebSocket frame
                server.write(first)
                await _copy(reader, server)


async def _body(reader: StreamReader, headers: bytes) -> bytes:
    if length := re.search(rb"(?im)^content-length: *(\d+)", headers):
        return await reader.readexactly(int(length[1]))
    body, more = b"", re.search(rb"(?im)^transfer-encoding: *chunked", headers)
    while more:
        line = await reader.readuntil(b"\r\n")
        more = int(line, 16)
        body += line + await reader.readexactly(more + 2)
    return body


async def _copy(source: StreamReader, sink: StreamWriter) -> None:
    with contextlib.closing(sink), contextlib.suppress(OSError):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()
