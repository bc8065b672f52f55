import os

import pytest

from tests.desk import Desk
from tests.rig import World


@pytest.fixture(autouse=True)
def _no_settings_of_this_machine(monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(("HERMES_", "ANTHROPIC_", "CLAUDE", "XDG_", "OPENAI_", "CODEX")):
            monkeypatch.delenv(name)


@pytest.fixture
async def desk():
    async with World() as world:
        desk = Desk(world)
        yield desk
        assert not world.discord.rest.unknown_routes
        assert "Traceback" not in (desk.bot.log.read_text() if hasattr(desk, "bot") else "")
