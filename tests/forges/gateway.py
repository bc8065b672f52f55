"""Stands in front of a forge, and can withhold a reply: the forge has acted, and nobody knows."""

import asyncio
import re
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web

from tests.rig.loopback import serve

_PER_CONNECTION = {"host", "connection", "content-length", "transfer-encoding", "content-encoding"}


class Gateway:
    def __init__(self, target):
        self._target = target
        self.seen = []  # "METHOD /path?query" of each request that the forge has answered
        self._cues = []

    @asynccontextmanager
    async def running(self):
        application = web.Application()
        application.router.add_route("*", "/{path:.*}", self._forward)
        runner, self.url = await serve(application)
        try:
            yield self
        finally:
            await runner.cleanup()

    def withhold(self, pattern):
        """Never answer the next request that matches. The event is set once the forge has."""
        self._cues.append((pattern, event := asyncio.Event()))
        return event

    def count(self, pattern):
        return sum(bool(re.fullmatch(pattern, line)) for line in self.seen)

    async def _forward(self, request):
        line = f"{request.method} {request.raw_path}"
        cue = next((cue for cue in self._cues if re.fullmatch(cue[0], line)), None)
        if cue:
            self._cues.remove(cue)
        async with aiohttp.request(
            request.method,
            self._target + request.raw_path,
            headers=_end_to_end(request.headers),
            data=await request.read() or None,
        ) as reply:
            body = await reply.read()
        self.seen.append(line)
        if cue:
            cue[1].set()
            await asyncio.Event().wait()
        return web.Response(status=reply.status, headers=_end_to_end(reply.headers), body=body)


def _end_to_end(headers):
    return {name: value for name, value in headers.items() if name.lower() not in _PER_CONNECTION}
