"""The package works when it is installed as a user would install it, away from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]


def pip(*arguments, cwd):
    """Unlike the bot, pip has this machine's environment, which says where the index is."""
    subprocess.run([sys.executable, "-m", "pip", *map(str, arguments)], cwd=cwd, check=True)


def wheel(scratch):
    pip("wheel", "--no-deps", "--wheel-dir", scratch, CHECKOUT, cwd=scratch)
    return next(scratch.glob("*.whl"))


def git_url(scratch):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.fixture(params=[wheel, git_url])
def program(request, tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    install = ("install", "-c", CHECKOUT / "constraints.txt", request.param(tmp_path))
    pip("--python", venv / "bin/python", *install, cwd=tmp_path)
    return str(venv / "bin/hermes-router")


async def test_the_installed_bot_answers_and_so_does_the_relay(program, desk):
    desk.program = program
    await desk.start()
    thread = desk.thread("登录重构")
    await desk.say(thread, "把登录改好")
    assert "denglu-chonggou" in desk.shown(thread)[0]

    done = await desk.shell("relay", stdin="你好")
    assert (done.returncode, json.loads(done.stdout)["text"]) == (0, "echo: 你好")
