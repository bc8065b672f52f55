import os
import shutil
import signal
import subprocess
import sys
import tempfile
from functools import cache

import pytest

from relay.sandbox.support import LINUX_TRIAL, MACOS_TRIAL
from tests.rig import World
from tests.rig.fork_server import ForkServer
from tests.rig.world import PYTHON_ENV
from tests.user import PROGRAM, UserSetup

# Set by `coverage run`. A Python process that is given it measures itself.
MEASURING = {k: v for k, v in os.environ.items() if k == "COVERAGE_PROCESS_CONFIG"}


class MeasuredWorld(World):
    def env(self, extra=None):
        return super().env(extra) | MEASURING


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a child process."""
    return min(os.cpu_count() + 1, 12)


@cache
def why_no_sandbox():
    """Why no sandbox starts on the PATH that the tests' children get, or "" if one does."""
    path, is_macos = "/usr/local/bin:/usr/bin:/bin", sys.platform == "darwin"
    if not (is_macos or all(shutil.which(name, path=path) for name in ("bwrap", "socat"))):
        return "bubblewrap and socat are not installed"
    trial = MACOS_TRIAL if is_macos else LINUX_TRIAL
    done = subprocess.run(trial, env={"PATH": path}, capture_output=True, text=True, check=False)
    return f"{trial[0]} does not work here: {done.stderr.strip()}" if done.returncode else ""


def pytest_runtest_setup(item):
    if item.get_closest_marker("sandbox") and (why := why_no_sandbox()):
        pytest.skip(f"needs a sandbox: {why}")


@pytest.fixture(autouse=True)
def _no_settings_of_this_machine(monkeypatch):
    prefixes = (
        "HERMES_",
        "ANTHROPIC_",
        "CLAUDE",
        "XDG_",
        "OPENAI_",
        "CODEX",
        "GH_",
        "GITHUB_TOKEN",
    )
    for name in list(os.environ):
        if name.upper().startswith(prefixes):
            monkeypatch.delenv(name)
    with tempfile.TemporaryDirectory(prefix="home-") as home:
        monkeypatch.setenv("HOME", os.path.realpath(home))
        yield


@pytest.fixture(scope="session")
def forks():
    """Leave out of it any module that reads the environment as it is imported."""
    modules = ("bot.cli", "bot.surfaces.discord.bot")
    with ForkServer(PROGRAM, modules, PYTHON_ENV) as server:
        yield server


@pytest.fixture
async def user(request, forks):
    async with MeasuredWorld() as world:
        # /proc shows the server's environment for a fork, which would hide a leak from a sandbox.
        is_unforked = any(map(request.node.get_closest_marker, ("unforked", "sandbox")))
        if sys.platform == "linux" and not is_unforked:
            world.forks = forks
        user = UserSetup(world)
        yield user
        assert not world.discord.rest.unknown_routes
        assert "Traceback" not in (user.bot.log.read_text() if hasattr(user, "bot") else "")
        if MEASURING and hasattr(user, "bot") and user.bot.running:
            await user.bot.kill(signal.SIGTERM)  # it writes its figures as it exits
