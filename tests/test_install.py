"""The package works when it is installed as a user would install it, away from the checkout."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
MACHINE_ENV = dict(os.environ)  # read before a test replaces HOME
pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]


def pip(*arguments, cwd):
    """Unlike the bot, pip has this machine's environment, which says where the index is."""
    argv = [sys.executable, "-m", "pip", *map(str, arguments)]
    subprocess.run(argv, cwd=cwd, env=MACHINE_ENV, check=True)


def wheel(scratch):
    pip("wheel", "--no-deps", "--wheel-dir", scratch, CHECKOUT, cwd=scratch)
    return next(scratch.glob("*.whl"))


def git_url(scratch):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.fixture(params=[wheel, git_url])
def program(request, tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    install = ("install", "--no-compile", "-c", CHECKOUT / "constraints.txt")
    pip("--python", venv / "bin/python", *install, request.param(tmp_path), cwd=tmp_path)
    return str(venv / "bin/hermes-router")


async def test_the_installed_bot_answers_and_so_does_the_relay(program, user):
    user.program = program
    advice = (await user.shell("run")).stderr
    assert Path(re.search("copy (.+) to ", advice)[1]).is_file()

    await user.start()
    thread = user.thread("登录重构")
    await user.say(thread, "把登录改好")
    assert "denglu-chonggou" in user.shown(thread)[0]

    done = await user.shell("relay", stdin="你好")
    assert (done.returncode, json.loads(done.stdout)["text"]) == (0, "echo: 你好")


@pytest.mark.parametrize("python", ["3.11", "3.14"])
def test_macos_14_needs_no_compiler(tmp_path, python):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    mac = ("--platform", "macosx_14_0_arm64", "--python-version", python, "--only-binary", ":all:")
    pinned = ("-c", CHECKOUT / "constraints.txt", *project["dependencies"])
    pip("download", *mac, *pinned, cwd=tmp_path)
    assert list(tmp_path.glob("google_re2-*-macosx_*.whl"))
