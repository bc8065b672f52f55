"""What an idle bot leaves unloaded, to stay within its memory goal."""

import socket
import subprocess
import sys
from pathlib import Path

import anyio
import certifi

from bot.reloading.workbench import WorkbenchTask
from bot.web import server
from tests.bot.web.site import free_port
from tests.router.conftest import harness  # noqa: F401  (a fixture)

CHECKOUT = Path(__file__).parents[2]
START = """\
import gc, ssl, sys
import bot.cli.run
from bot import certificates, config, features
from router.features.rules.library import Library
certificates.drop_second_copy()
features.features(settings := config.load(None))
Library(settings.state_dir).refresh()
contexts = (one for one in gc.get_objects() if isinstance(one, ssl.SSLContext))
print(sum(one.cert_store_stats()["x509"] > 0 for one in contexts), *sys.modules)
"""
ON_DEMAND = """
    aiohttp.web bot.cli.doctor bot.cli.setup bot.web.server pydantic_settings pypinyin
    relay.forges.client router.features.memory.hindsight.client router.features.story yaml
"""


def test_a_start_loads_the_certificates_once_and_nothing_that_may_never_be_used(tmp_path):
    env = {"HOME": str(tmp_path), "SSL_CERT_FILE": certifi.where(), "PYTHONPATH": str(CHECKOUT)}
    output = subprocess.check_output([sys.executable, "-c", START], env=env, cwd=tmp_path)

    copies, *loaded = output.decode().split()

    assert copies == "1" and "discord" in loaded
    assert set(ON_DEMAND.split()) & set(loaded) == set()


async def test_the_workbench_takes_its_port_at_once_and_starts_at_the_first_visit(
    harness,  # noqa: F811
    monkeypatch,
):
    started = anyio.Event()

    async def serve(*_):
        started.set()

    monkeypatch.setattr(server, "serve", serve)
    await harness.restart(web={"port": (port := free_port())})
    async with anyio.create_task_group() as tasks:
        await WorkbenchTask(harness.router.app, tasks, lambda *_: "").follow()
        await anyio.wait_all_tasks_blocked()
        was_started_early = started.is_set()
        with socket.create_connection(("127.0.0.1", port)):
            await started.wait()

    assert not was_started_early
