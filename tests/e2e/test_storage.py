"""State is private and holds up, and trouble with it is told rather than hidden."""

import json
import resource
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.agent import bash
from tests.rig import until


async def test_state_is_private_and_no_secret_is_logged_or_posted(user):
    discord, thread = user.discord, user.thread("login")
    secrets = (discord.token, user.world.env()["ANTHROPIC_API_KEY"])
    long_answer = f"found {secrets[0]} and `{secrets[1]}`\n\n" + "words " * 1500 + secrets[0]
    user.agent.on("leak", bash("true"), f"{long_answer} the end")
    user.state.mkdir(parents=True, mode=0o755)
    await user.start(claude={"allowed_tools": ["Bash"]})

    await user.say(thread, "leak", "the end")
    await user.say(user.channel, f"绑定项目 {secrets[0]}", "没有找到项目")

    posted = "\n".join(event.text for event in discord.events)
    assert "found [secret] and `[secret]`" in posted
    assert not any(secret in posted + user.log() for secret in secrets)
    lines = [json.loads(line) for line in (user.state / "router.log").read_text().splitlines()]
    [run] = [line for line in lines if line["text"].startswith("run starts")]
    assert run["task"] == 1
    assert run["iteration"].endswith("-login")
    modes = {path.name: path.stat().st_mode & 0o077 for path in [user.state, *user.state.iterdir()]}
    assert {"router.db", "router.db-wal", "router.log"} <= modes.keys()
    assert not any(modes.values())


async def test_a_newer_or_damaged_database_is_refused_and_left_as_it_is(user):
    await user.start()
    await user.bot.kill(signal.SIGTERM)
    file = user.state / "router.db"
    sound = file.read_bytes()
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 999")
    cases = [
        (file.read_bytes(), "Upgrade hermes-router"),
        (b"not a database" * 1000, "damaged"),
        (sound[:20000] + b"\xff" * (len(sound) - 20000), "damaged"),
    ]

    for content, mend in cases:
        file.write_bytes(content)
        done = await user.shell("run")
        assert done.returncode == 1
        assert mend in done.stderr and str(file) in done.stderr
        assert "Traceback" not in done.stderr
        assert file.read_bytes() == content


@pytest.mark.skipif(sys.platform != "linux", reason="sets another process's limits")
async def test_a_full_disk_stops_the_bot_aloud_and_the_message_is_handled_afterwards(user):
    thread = user.thread()
    await user.start()
    size = (user.state / "router.db-wal").stat().st_size
    resource.prlimit(user.bot.process.pid, resource.RLIMIT_FSIZE, (size, size))

    user.discord.say(thread, "written to a full disk")
    await until(lambda: not user.bot.running, 60)

    assert user.bot.process.returncode == 1
    assert "Free some disk space" in user.bot.log.read_text()
    await user.sees(user.channel, "数据写不进去")
    await user.bot.start()
    await user.sees(thread, "echo: written to a full disk")
    assert len(user.agent.turns) == 1
