import os
import signal

import pytest

from tests.rig import World
from tests.user import UserSetup

# Set by `coverage run`. A Python process that is given it measures itself.
MEASURING = {k: v for k, v in os.environ.items() if k == "COVERAGE_PROCESS_CONFIG"}


class MeasuredWorld(World):
    def env(self, extra=None):
        return super().env(extra) | MEASURING


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a child process."""
    return min(os.cpu_count() + 1, 12)


@pytest.fixture(autouse=True)
def _no_settings_of_this_machine(monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(("HERMES_", "ANTHROPIC_", "CLAUDE", "XDG_", "OPENAI_", "CODEX")):
            monkeypatch.delenv(name)


@pytest.fixture
async def user():
    async with MeasuredWorld() as world:
        user = UserSetup(world)
        yield user
        assert not world.discord.rest.unknown_routes
        assert "Traceback" not in (user.bot.log.read_text() if hasattr(user, "bot") else "")
        if MEASURING and hasattr(user, "bot") and user.bot.running:
            await user.bot.kill(signal.SIGTERM)  # it writes its figures as it exits
