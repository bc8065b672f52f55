import os
import signal

import pytest

from tests.desk import Desk
from tests.rig import World

# Set by `coverage run`. A Python process that is given it measures itself.
MEASURING = {k: v for k, v in os.environ.items() if k == "COVERAGE_PROCESS_CONFIG"}


class MeasuredWorld(World):
    def env(self, extra=None):
        return super().env(extra) | MEASURING


@pytest.fixture(autouse=True)
def _no_settings_of_this_machine(monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(("HERMES_", "ANTHROPIC_", "CLAUDE", "XDG_", "OPENAI_", "CODEX")):
            monkeypatch.delenv(name)


@pytest.fixture
async def desk():
    async with MeasuredWorld() as world:
        desk = Desk(world)
        yield desk
        assert not world.discord.rest.unknown_routes
        assert "Traceback" not in (desk.bot.log.read_text() if hasattr(desk, "bot") else "")
        if MEASURING and hasattr(desk, "bot") and desk.bot.running:
            await desk.bot.kill(signal.SIGTERM)  # it writes its figures as it exits
