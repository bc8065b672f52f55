"""Machines that differ from this one: old programs, no certificates, a psutil that fails."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import certifi
import psutil
import pytest

from relay.agents.claude import program
from relay.processes import reaper
from relay.processes.spawn import Processes
from tests.agent import bash
from tests.rig import CLAUDE, until

CHECKOUT = Path(__file__).parents[3]


def install(folder, name, script):
    """Put a shell script in `folder`, and return a PATH that starts there."""
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return f"{folder}:/usr/bin:/bin"


def patch_python(user, code):
    """Start the bot through a script that runs `code` first."""
    main = f"{code}\nimport sys, bot.cli\nsys.exit(bot.cli.main())"
    install(user.world.tmp, "patched", f'exec {sys.executable} -c {shlex.quote(main)} "$@"')
    user.program = str(user.world.tmp / "patched")


@pytest.mark.parametrize("script", ["echo '2.1.350 (Claude Code)'", "echo no node; exit 127"])
async def test_an_old_or_broken_claude_on_path_gives_way_to_the_bundled_one(user, script):
    user.env = {"PATH": install(user.world.tmp, "claude", script)}
    done = await user.shell("relay", stdin="hi")
    assert json.loads(done.stdout)["text"] == "echo: hi"


async def test_an_old_claude_with_no_fallback_gets_a_command_that_helps(tmp_path, monkeypatch):
    path = install(tmp_path, "claude", "echo 2.1.350")
    async with Processes.open(tmp_path / "processes", {"PATH": path}) as processes:
        named = await program.Program(processes, str(tmp_path / "claude")).check()
        monkeypatch.setattr(program, "find_spec", lambda name: name == "pip")
        default = await program.Program(processes, "claude").check()
    assert (named.cause, named.command) == ("too_old", "claude update")
    assert default.command == f"{sys.executable} -m pip install --upgrade claude-agent-sdk"


@pytest.mark.parametrize(
    ("script", "wanted"),
    [("echo 2.1.350", '".[claude]"'), ("exit 127", '".[claude]"'), ("echo 2.10.0", '"."')],
)
def test_make_run_installs_the_bundled_claude_unless_there_is_a_new_one(tmp_path, script, wanted):
    env = {"PATH": install(tmp_path, "claude", script)}
    make = ["make", "--dry-run", "run", f"VENV={tmp_path}/venv", f"PYTHON={sys.executable}"]
    assert f"-e {wanted}" in subprocess.check_output(make, cwd=CHECKOUT, env=env, text=True)


async def test_advice_names_this_program_by_its_path_if_it_is_not_on_path(user):
    assert f"\n  {user.program} init " in (await user.shell("run")).stderr
    assert f"`{user.program} init`" in (await user.shell("doctor")).stdout
    assert f"`{user.program} run`" in (await user.shell("status")).stdout


@pytest.mark.parametrize(
    "code",
    [
        "import sqlite3; sqlite3.sqlite_version_info = (3, 34, 1)",
        "import router.store.schema as r; r._FTS5_AND_JSON = ['SELECT json_absent()']",
    ],
)
async def test_an_sqlite_that_will_not_do_is_refused_at_start_and_by_doctor(user, code):
    patch_python(user, code)
    user.configure(language="en")
    done = await user.shell("run")
    assert done.returncode == 78 and "3.35" in done.stderr and "PYTHON=" in done.stderr
    assert not user.discord.rest.calls and not (user.state / "router.db").exists()
    assert "✗ sqlite" in (await user.shell("doctor")).stdout


async def test_an_old_git_is_refused_at_start_and_by_doctor(user):
    user.env = {"PATH": install(user.world.tmp, "git", "echo git version 2.25.1")}
    user.configure(language="en")
    done = await user.shell("run")
    assert done.returncode == 78 and "2.29 or later" in done.stderr
    assert "✗ git: git version 2.25.1 is too old" in (await user.shell("doctor")).stdout


# What aiohttp, and so discord.py, trusts; and what any other client would.
COUNT_TRUSTED = """\
import atexit, ssl, sys
@atexit.register
def count():
    from aiohttp.connector import _SSL_CONTEXT_VERIFIED as shared
    print(min(len(c.get_ca_certs()) for c in (shared, ssl.create_default_context())))
    print(max(len(c.get_ca_certs()) for c in (shared, ssl.create_default_context())))
"""


async def test_a_python_with_no_certificates_gets_some_and_the_users_own_are_kept(user):
    patch_python(user, COUNT_TRUSTED)
    own = user.world.tmp / "cert.pem"
    user.env = {"SSL_CERT_FILE": str(own), "SSL_CERT_DIR": str(user.world.tmp)}
    fewest, _ = (await user.shell("run")).stdout.split()
    assert int(fewest) > 50

    end = "-----END CERTIFICATE-----\n"
    own.write_text(Path(certifi.where()).read_text().partition(end)[0] + end)
    assert (await user.shell("run")).stdout.split() == ["1", "1"]


async def test_processes_are_ended_even_if_no_environment_can_be_read(tmp_path, monkeypatch):
    def fail(_):
        raise SystemError("<built-in function proc_environ> returned a result with an exception")

    monkeypatch.setattr(psutil.Process, "environ", fail)
    script = "(sleep 600 & echo $! > orphan); sleep 600 & echo $! > child; : > ready; wait"
    async with Processes.open(tmp_path / "processes", {"PATH": os.defpath}) as processes:
        with (tmp_path / "out").open("wb") as out:
            async with processes.spawn(["sh", "-c", script], tmp_path, processes.env, out, out):
                await until((tmp_path / "ready").exists)
                pids = [int((tmp_path / name).read_text()) for name in ("orphan", "child")]
                started = [psutil.Process(pid) for pid in pids]
                assert await processes.leftovers(tmp_path / "data") == ()
        assert not any(map(reaper._alive, started))


async def test_a_claude_that_turns_bare_runs_no_tool_and_the_request_waits(user):
    flags = user.world.tmp / "flags"
    flags.touch()
    install(user.world.tmp, "wrapper", f'exec {CLAUDE} $(cat {flags}) "$@"')
    user.agent.on("write", bash("touch made"), "written")
    await user.start(language="en", claude={"command": user.world.tmp / "wrapper", "linger": "0"})
    thread = user.thread()
    await user.say(thread, "hello")

    flags.write_text("--bare")
    held = await user.say(thread, "write a file", "bare mode")
    assert not (user.worktrees()[0] / "made").exists()

    flags.write_text("")
    await user.discord.click(held, "Retry")
    await user.sees(thread, "written")


async def test_bare_mode_is_not_mistaken_for_a_missing_login(user):
    user.env = {"CLAUDE_CODE_SIMPLE": "1", "ANTHROPIC_API_KEY": ""}
    report = json.loads((await user.shell("relay", stdin="hi")).stdout)
    assert report["status"] == "failed" and "CLAUDE_CODE_SIMPLE" in report["text"]


async def test_the_probe_finds_bare_mode_with_no_second_request(user):
    user.env = {"CLAUDE_CODE_SIMPLE": "1"}
    assert "bare mode" in json.loads((await user.shell("relay", stdin="hi")).stdout)["text"]
    assert user.world.model.requests == user.agent.probes != []
