"""What Hindsight is told of a deleted message."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from relay import runs
from tests.rig.loopback import until
from tests.router.features.memory.test_backends import BackendHarness

pytest.importorskip("hindsight_client")


class Documents:
    """The calls that the mirror makes, on one bank."""

    def __init__(self):
        self.texts, self.is_away, self.refused = {}, False, 0

    async def handle(self, request):
        if self.is_away:
            self.refused += 1
            return web.Response(status=503)
        name = request.path.rpartition("/")[2]
        if request.method == "DELETE" and self.texts.pop(name, None):
            return web.json_response(DELETED)
        if request.method == "PUT":
            return web.json_response(BANK)
        if request.method == "POST":
            self.texts |= {i["document_id"]: i["content"] for i in (await request.json())["items"]}
            return web.json_response(RETAINED)
        return web.Response(status=404)


BANK = {"bank_id": "", "name": "", "mission": ""} | {
    "disposition": {"skepticism": 3, "literalism": 3, "empathy": 3}
}
RETAINED = {"success": True, "bank_id": "", "items_count": 1, "async": False}
DELETED = {"success": True, "message": "", "document_id": "", "memory_units_deleted": 1}


async def test_a_deletion_waits_for_the_server_across_a_restart(harness, thread, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    documents, app = Documents(), web.Application()
    app.router.add_route("*", "/{path:.*}", documents.handle)
    async with TestServer(app) as server:
        await BackendHarness(harness).start(f"http://127.0.0.1:{server.port}")
        harness.host.next_run(runs.Answered("Done: visit zanzibar"))
        message = await thread.say("visit zanzibar")
        await until(lambda: len(documents.texts) == 2)
        documents.is_away = True
        await thread.amend(message, None)
        await until(lambda: documents.refused)
        documents.is_away = False
        await harness.restart()
        await until(lambda: list(documents.texts.values()) == ["Done: [deleted]"])
