"""Which runs read a copy of the project's settings, and what the user is told is left out of it."""

import json
from pathlib import Path

import pytest

from router.execution.confinement.notices import HooksOff
from tests.router.fakes import NO_SANDBOX
from tests.router.features.delivery.shop import COMMIT

OFF = "HooksOff.no_sandbox"


def add_server(shop, name):
    servers = {"mcpServers": {name: {"command": "./server"}}}
    (shop.path / ".mcp.json").write_text(json.dumps(servers))
    shop.sh(COMMIT)


def servers_of(spec):
    return json.loads(Path(spec.project_config.root, ".mcp.json").read_text())["mcpServers"]


async def test_with_no_sandbox_the_user_is_told_once_for_the_project_and_again_of_a_change(shop):
    shop.harness.host.sandbox = NO_SANDBOX
    add_server(shop, "db")
    thread = await shop.open(settings={"claude": {"sandbox": "auto"}})

    assert OFF in await thread.ask("hello")
    assert thread.last(HooksOff) == HooksOff(("MCP: db",), NO_SANDBOX.command)
    assert servers_of(shop.tasks[-1].spec) == {}
    await shop.harness.restart()
    assert OFF not in await shop.harness.thread().ask("hello")
    add_server(shop, "docs")
    assert OFF in await thread.ask("again")


@pytest.mark.parametrize("mode", ["acceptEdits", "manual", "plan"])
async def test_servers_are_confined_in_every_mode_that_asks(shop, mode):
    add_server(shop, "db")
    thread = await shop.open(settings={"claude": {"sandbox": "auto", "permission_mode": mode}})

    assert OFF not in await thread.ask("hello")
    assert servers_of(shop.tasks[-1].spec)["db"]["args"][2].endswith("launcher.py")


async def test_with_the_sandbox_off_a_run_reads_its_worktrees_own_settings(shop):
    add_server(shop, "db")
    thread = await shop.open()

    assert OFF not in await thread.ask("hello")
    assert shop.tasks[-1].spec.project_config is None
