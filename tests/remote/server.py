"""A real Temporal server on loopback, and a worker with its link in this process."""

import asyncio
import os
import shutil
import socket
import subprocess
import uuid
from contextlib import asynccontextmanager

import anyio
import pytest

from relay.local import LocalHost
from tests.rig import until

SECRET = "correct horse battery staple"


class Temporal:
    def __init__(self, home):
        self.home = home
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"

    def launch(self):
        if not (program := shutil.which(os.environ.get("TEMPORAL_CLI", "temporal"))):
            pytest.fail("There is no `temporal` program. Run `make test-temporal`.")
        argv = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
        argv += ["--port", str(self.port), "--db-filename", str(self.home / "temporal.db")]
        with (self.home / "temporal.log").open("ab") as log:
            env = {"HOME": str(self.home)}
            self.process = subprocess.Popen(argv, env=env, stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()

    async def ready(self):
        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        await until(listens, 60)

    async def link(self, name, timeout=30, secret=SECRET):
        from relay.remote.client import TemporalLink
        from relay.remote.transport import Sender, Server

        return TemporalLink(await Sender.open(Server(self.address, secret), name), timeout)

    async def client(self):
        """What anyone who can reach the server has: no secret."""
        from temporalio.client import Client

        return await Client.connect(self.address)

    async def recorded(self, name):
        """The requests and the responses that the server holds for a host, as it holds them."""
        requests, responses = [], []
        found = (await self.client()).list_workflows(f"TaskQueue = 'hermes-{name}'")
        async for history in found.map_histories():
            for event in history.events:
                requests += event.activity_task_scheduled_event_attributes.input.payloads
                responses += event.activity_task_completed_event_attributes.result.payloads
        return requests, responses

    async def decrypted(self, name):
        from relay.remote.transport import Server

        requests, responses = await self.recorded(name)
        payloads = await Server(self.address, SECRET).codec(name).decode(requests + responses)
        return "\n".join(payload.data.decode() for payload in payloads)

    @asynccontextmanager
    async def worker(self, name, machine, roots=()):
        from relay.remote import transport
        from relay.remote.policy import WorkerPolicy
        from relay.remote.worker import Jobs

        async def serve():
            async with LocalHost.open(machine) as host, anyio.create_task_group() as tasks:
                policy = WorkerPolicy(
                    roots or (machine.data_dir.parent,), machine.environ, host.withhold
                )
                jobs = Jobs(host, policy, machine.process_dir.with_name("marks"), tasks)
                opened.set()
                await transport.serve(transport.Server(self.address, SECRET), name, jobs.exchange)

        await self.ready()
        opened = asyncio.Event()
        serving = asyncio.create_task(serve())  # a fixture is entered and left in different tasks
        try:
            await opened.wait()
            yield
        finally:
            serving.cancel()
            await asyncio.wait([serving])

    @asynccontextmanager
    async def open_host(self, machine):
        async with self.worker(name := uuid.uuid4().hex, machine):
            yield (await self.link(name)).host(wait=True)


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    (server := Temporal(tmp_path_factory.mktemp("temporal"))).launch()
    yield server
    server.kill()
