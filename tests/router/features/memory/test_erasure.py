"""Hindsight gets no secret, and neither it nor a mental model keeps a deleted message."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from relay import runs
from tests.rig.loopback import until
from tests.router.features.memory.memory_harness import citing
from tests.router.features.memory.test_backends import SECRET, BackendHarness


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
            return web.json_response({})
        if request.method == "PUT":
            return web.json_response({})
        if request.method == "POST":
            self.texts |= {i["document_id"]: i["content"] for i in (await request.json())["items"]}
            return web.json_response({})
        return web.Response(status=404)


@pytest.fixture
async def documents():
    documents, app = Documents(), web.Application()
    app.router.add_route("*", "/{path:.*}", documents.handle)
    async with TestServer(app) as server:
        documents.url = f"http://127.0.0.1:{server.port}"
        yield documents


async def test_a_record_is_masked_before_it_is_sent(harness, thread, documents):
    await BackendHarness(harness).start(documents.url)
    harness.host.next_run(runs.Answered("Done"))
    await thread.say(f"log in with {SECRET}")

    await until(lambda: len(documents.texts) == 2)
    assert list(documents.texts.values()) == ["log in with ***", "Done"]


@pytest.mark.parametrize("bank", ["", "hermes"], ids=["as before", "now with the user's bank"])
async def test_a_deletion_waits_for_the_server_across_a_restart(harness, thread, documents, bank):
    await BackendHarness(harness).start(documents.url)
    harness.host.next_run(runs.Answered("Done: visit zanzibar"))
    message = await thread.say("visit zanzibar")
    await until(lambda: len(documents.texts) == 2)
    documents.is_away = True
    await thread.amend(message, None)
    await until(lambda: documents.refused)
    await BackendHarness(harness).start(documents.url, bank=bank)
    documents.is_away = False
    await harness.restart()
    await until(lambda: list(documents.texts.values()) == ["Done: [deleted]"])


async def test_a_mental_model_does_not_keep_what_is_deleted_while_it_is_written(memory):
    message = await memory.channel.say("visit zanzibar")
    memory.host.next_run()
    await memory.channel.say("!mental add zanzibar")
    run = memory.host.runs[-1]
    await memory.channel.amend(message, None)

    await memory.harness.continue_run(*citing(run.spec), run=run)

    assert await memory.harness.rows("SELECT open FROM inquiries") == [(0,)]
    assert await memory.harness.rows("SELECT text FROM mental_models") == [("",)]
