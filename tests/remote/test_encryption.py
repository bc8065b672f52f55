"""What a worker and a router make of messages that do not come from each other."""

import json
import signal
import uuid
from dataclasses import replace

import pytest

from relay.host import HostAwayError
from relay.local import Machine
from relay.remote import wire
from relay.remote.wire import RpcCall, RpcRequest, RpcResponse
from tests.remote.server import SECRET
from tests.rig import CLAUDE

pytestmark = pytest.mark.temporal


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture
def worker(temporal, user, name):
    root, roots = user.world.root, (user.world.work,)
    machine = Machine(root / "processes", root / "data", user.world.env(), str(CLAUDE), roots)
    return lambda: temporal.worker(name, machine, roots)


def converter(host, secret=SECRET):
    from relay.remote.transport import Server

    return Server("", secret).codec(host).converter


async def send_as_is(temporal, name, payload):
    """Hand a payload to the worker, and return its response."""
    from temporalio.common import RawValue

    handle = await (await temporal.client()).start_workflow(
        "hermes-job", id=uuid.uuid4().hex, task_queue=f"hermes-{name}"
    )
    try:
        answer = await handle.execute_update("carry", RawValue(payload), result_type=RawValue)
    finally:
        await handle.cancel()
    return (await converter(name).decode([answer.payload], [RpcResponse]))[0]


async def test_a_worker_obeys_only_what_is_encrypted_for_it_and_only_once(
    temporal, worker, name, user
):
    from temporalio.client import WorkflowUpdateFailedError
    from temporalio.converter import DataConverter

    async def send(request, through=None):
        [payload] = await (through or converter(name)).encode([request])
        return await send_as_is(temporal, name, payload)

    greeting = RpcRequest("", "", limit=30)
    order = RpcCall("project_info", {"project": str(user.project)})
    async with worker():
        ticket = (await send(greeting)).next_ticket
        request = RpcRequest("job", "", line_id=wire.OPENING, text=wire.dump(order), read_from=0)
        request = replace(request, wait=20, limit=30, ticket=ticket, nonce="n")
        for other in (DataConverter.default, converter(name, "x" * 16), converter("other-host")):
            assert await send(request, other) == RpcResponse()
        [altered] = await converter(name).encode([request])
        altered.data = altered.data[:-1] + bytes([altered.data[-1] ^ 1])
        assert await send_as_is(temporal, name, altered) == RpcResponse()

        response = await send(request)
        assert "main" in response.text  # so none of those used the nonce
        assert (again := await send(request)).is_stale and not again.text
        with pytest.raises(WorkflowUpdateFailedError):
            await send(response)
    async with worker():
        assert (again := await send(request)).is_stale and not again.text


@pytest.mark.parametrize("answer", ["unencrypted", "replayed", "reflected"])
async def test_a_router_accepts_no_receipt_but_the_one_to_its_parcel(name, answer):
    from temporalio.converter import DataConverter

    from relay.remote.transport import Sender, Server

    class FakeClient:
        """Answers with what a server could put in its place."""

        async def execute_update_with_start_workflow(self, _update, request, **_):
            sent = {
                "unencrypted": (
                    DataConverter.default,
                    RpcResponse("forged", answers=request.nonce),
                ),
                "replayed": (converter(name), RpcResponse("old", answers="an earlier nonce")),
                "reflected": (converter(name), request),
            }
            through, value = sent[answer]
            return (
                await converter(name).decode(await through.encode([value]), [RpcResponse | None])
            )[0]

    sender = Sender(FakeClient(), Server("", SECRET).codec(name), name)
    with pytest.raises(HostAwayError):
        await sender.send(RpcRequest("job", "", text="an order", limit=5))


async def test_a_failure_is_encrypted_too(name):
    from temporalio.api.failure.v1 import Failure

    try:
        raise ValueError("private words")
    except ValueError as error:
        await converter(name).encode_failure(error, failure := Failure())
    stored = failure.SerializeToString()
    assert b"private words" not in stored and b"test_encryption" not in stored
    assert "private words" in str(await converter(name).decode_failure(failure))


async def test_a_passphrase_typed_in_full_width_is_the_same_passphrase(temporal, worker, name):
    link = await temporal.link(name, secret=SECRET.replace("c", "ｃ").replace(" ", "\u3000"))
    async with worker():
        assert "shop" in await link.host(wait=False).projects()


async def test_a_wrong_secret_is_named_everywhere_and_the_work_waits_for_the_right_one(user, fleet):
    home = fleet.workers[0]
    right = home.config.read_text()
    await fleet.start("4s")
    await home.bind()
    await user.say(thread := home.thread(), "first")

    await home.process.kill(signal.SIGTERM)
    await user.say(thread, "second", "主机 **home** 没有回应")
    await user.say(fresh := home.thread("new"), "hello", "主机 **home** 没有回应")
    home.config.write_text(right.replace(SECRET, "some other passphrase"))
    home.process.launch()
    for place in (thread, fresh):
        await user.sees(place, "`temporal.secret`")
    await user.say(thread, "状态", "主机 home：`temporal.secret`")
    assert "主机 home：`temporal.secret`" in (await user.shell("status")).stdout
    report = json.loads((await user.shell("doctor", "--json")).stdout)
    [found] = [finding for finding in report["findings"] if finding["check"] == "host.home"]
    assert found["state"] == "fail" and "temporal.secret" in found["mend"]
    for log in (user.log(), home.process.log.read_text()):
        assert "temporal.secret" in log and SECRET not in log

    await home.process.kill(signal.SIGTERM)
    home.config.write_text(right)
    home.process.launch()
    await user.sees(thread, "echo: second")
    await user.sees(fresh, "echo: hello")
    assert sum("temporal.secret` 和版本" in shown for shown in user.shown(thread)) == 1
