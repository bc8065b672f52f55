"""The real workbench over the in-process router, and sample work for it to show."""

import html
import os
import re
import shutil
import socket
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path
from unittest.mock import patch

import aiohttp
import anyio
from aiohttp import web

from bot.web import server
from bot.web.access import ADDRESS, AccessKey
from relay import runs
from relay.masking import Mask
from router.features.proposals.api import propose
from router.features.proposals.proposal import CatalogueText, Proposal
from router.model.events import GatewayChanged
from tests.rig.loopback import serve
from tests.router.harness import HOUR, QUOTA

MACHINE_HOME = str(Path.home())  # read before a test replaces HOME
SECRET = "sk-<a>&secret-0123456789"
SCRIPT = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>"


def visible_text(page, within=None):
    """What a reader sees, on the whole page or in the element with this id."""
    if within:
        page = re.search(rf'<(\w+)[^>]* id="{within}">(.*?)</\1>', page, re.S)[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def link(page, label):
    found = re.search(rf'href="([^"]*)"[^>]*>[^<]*{label}', page)
    return found and html.unescape(found[1])


def discord_url(_channel, place):
    return f"https://discord.com/channels/7/{place}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def new_session():
    return aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True))  # for an IP address


class Site:
    """Once signed in, a page's path may be given with or without the workbench's prefix."""

    def __init__(self, session, port):
        self._session, self.url, self.prefix = session, f"http://127.0.0.1:{port}", ""

    async def sign_in(self, link):
        async with self._session.get(link) as response:
            assert response.status == 200
            self.link, self.prefix = link, response.url.path.removesuffix("/")

    async def fetch(self, path, method="GET", **options):
        if path not in ("/healthz", "/metrics"):
            path = self.prefix + path.removeprefix(self.prefix)
        async with self._session.request(method, self.url + path, **options) as response:
            response.body = await response.text()
        return response

    async def text(self, path):
        response = await self.fetch(path)
        assert response.status == 200, response.body
        return response.body


@asynccontextmanager
async def serving(harness, **settings):
    with tempfile.TemporaryDirectory() as state, socket.create_server((ADDRESS, 0)) as listener:
        port = listener.getsockname()[1]
        await harness.restart(web={"port": port}, language="en", state_dir=state, **settings)
        async with anyio.create_task_group() as tasks, new_session() as session:
            app, mask = harness.router.app, Mask([SECRET])
            tasks.start_soon(server.serve, app, mask, discord_url, listener, app.clock.now())
            site, key = Site(session, port), AccessKey.create(app.settings.state_dir)
            await site.sign_in(f"{site.url}/sign-in?key={key.text}")
            yield site
            tasks.cancel_scope.cancel()


async def record_gateway(harness, state):
    async with harness.store.transaction() as tx:
        await tx.events.add(GatewayChanged(state))


async def add_sample_work(harness):
    """Iterations 2, 3 and 4: one done, one that asks, and one that met the quota."""
    await record_gateway(harness, "connected")
    done = runs.Ended(runs.Answered("Orders now export as CSV."), runs.Usage(18_400, 0.42))
    harness.host.next_run(done)
    await harness.thread("export orders").say("Let the admin export orders as CSV")
    await harness.skip(HOUR)
    options = (runs.Option("Yes", "nobody is disturbed"), runs.Option("No", "all sign in anew"))
    question = runs.Clarification("Should existing sessions stay signed in?", "", options)
    harness.host.next_run(runs.Asked((question,)))
    await harness.thread("login rebuild").say("Rebuild the login with passkeys")
    await harness.skip(HOUR)
    harness.host.next_run(QUOTA)
    await harness.thread("faster search").say("Search takes four seconds. Find out why")
    change = {
        "book": "MEMORY.md",
        "old": "Staging is reset on Mondays",
        "new": "",
        "project": "shop",
    }
    evidence = CatalogueText("evidence.sink", {"project": "shop"})
    async with harness.store.transaction() as tx:
        await propose(tx, Proposal("memory", "MEMORY.md", evidence, "memory", change), None)


@asynccontextmanager
async def other_server():
    """A dev server on another port. Yields its URL, and the headers of each request to it."""

    async def answer(request):
        seen.append(request.headers)
        return web.Response(text="dev")

    seen, app = [], web.Application()
    app.router.add_get("/{path:.*}", answer)
    runner, url = await serve(app)
    try:
        yield url, seen
    finally:
        await runner.cleanup()


@asynccontextmanager
async def chromium():
    from playwright.async_api import async_playwright

    # With no Chromium on the PATH, Playwright uses the one that it has installed in the real home.
    with patch.dict(os.environ, HOME=MACHINE_HOME):
        playwright = await async_playwright().start()
    try:
        yield await playwright.chromium.launch(executable_path=shutil.which("chromium"))
    finally:
        await playwright.stop()
