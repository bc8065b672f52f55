"""The real workbench over the in-process router, and a story for it to show."""

import socket
from contextlib import asynccontextmanager

import aiohttp
import anyio

from bot.web import server
from relay import runs
from relay.masking import Mask
from router.proposals.desk import propose
from router.proposals.store import Proposal, Said
from tests.router.stage import HOUR, QUOTA

SECRET = "sk-<a>&secret-0123456789"
SCRIPT = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


class Site:
    def __init__(self, session, port):
        self._session, self.url = session, f"http://127.0.0.1:{port}"

    async def fetch(self, path, method="GET", **options):
        async with self._session.request(method, self.url + path, **options) as response:
            response.body = await response.text()
        return response

    async def text(self, path):
        response = await self.fetch(path)
        assert response.status == 200, response.body
        return response.body


@asynccontextmanager
async def serving(stage, **settings):
    await stage.restart(web={"port": (port := free_port())}, language="en", **settings)
    async with anyio.create_task_group() as tasks, aiohttp.ClientSession() as session:
        await tasks.start(server.serve, stage.router.core, Mask([SECRET]))
        yield Site(session, port)
        tasks.cancel_scope.cancel()


async def note_gateway(stage, state):
    async with stage.store.transaction() as tx:
        await tx.events.add("gateway", text=state)


async def tell_story(stage):
    """Iterations 2, 3 and 4: one done, one that asks, and one that met the quota."""
    await note_gateway(stage, "connected")
    done = runs.Ended(runs.Answered("Orders now export as CSV."), runs.Usage(18_400, 0.42))
    stage.host.next_run(done)
    await stage.thread("export orders").say("Let the admin export orders as CSV")
    await stage.skip(HOUR)
    options = (runs.Option("Yes", "nobody is disturbed"), runs.Option("No", "all sign in anew"))
    question = runs.Clarification("Should existing sessions stay signed in?", "", options)
    stage.host.next_run(runs.Asked((question,)))
    await stage.thread("login rebuild").say("Rebuild the login with passkeys")
    await stage.skip(HOUR)
    stage.host.next_run(QUOTA)
    await stage.thread("faster search").say("Search takes four seconds. Find out why")
    change = {
        "book": "MEMORY.md",
        "old": "Staging is reset on Mondays",
        "new": "",
        "project": "shop",
    }
    evidence = Said("evidence.sink", {"project": "shop"})
    async with stage.store.transaction() as tx:
        await propose(tx, Proposal("memory", "MEMORY.md", evidence, "memory", change), None)
