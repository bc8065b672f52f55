"""A project's secrets on another machine."""

import pytest

from tests.agent import bash
from tests.relay.test_secrets import noise
from tests.rig import until

pytestmark = pytest.mark.temporal


async def test_its_env_file_is_masked_and_an_approved_command_runs_unchanged(user, fleet):
    worker, token = fleet.workers[0], f"ghp_{noise(36)}"
    (worker.project / ".env").write_text("DB_PASSWORD=pw-0f-the-db\n")
    user.agent.on("go", bash(f"sh -c 'echo {token} > out.txt'"), "It is pw-0f-the-db.")
    await fleet.start("30s")
    await worker.bind()
    await user.say(thread := worker.thread(), "go", "echo [secret] > out.txt")
    await user.say(thread, "ok", "It is [secret].")
    assert (worker.worktree / "out.txt").read_text() == f"{token}\n"


async def test_a_worker_with_no_providers_in_its_config_withholds_their_keys(user, fleet):
    worker = fleet.workers[0]
    spare = {"name": "spare", "base_url": user.world.model.url, "api_key_env": "SPARE_KEY"}
    await fleet.start("30s", spare=[spare], checks={"setup": "env > part && mv part seen"})
    await worker.bind()
    await user.say(worker.thread(), "hello", "echo: hello")
    await until((worker.worktree / "seen").exists)
    seen = (worker.worktree / "seen").read_text()
    assert str(worker.home) in seen and f"key-of-{worker.name}" not in seen
