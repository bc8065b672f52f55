"""`status`, `doctor` and `backup` work while the bot does, and leave it alone."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.agent import bash
from tests.rig import HttpError, until


async def test_the_shell_commands_see_a_running_task_and_do_not_disturb_it(user):
    begun, release = user.world.tmp / "begun", user.world.tmp / "release"
    wait = f"touch {begun}; until [ -e {release} ]; do sleep 0.1; done"
    (script := user.world.tmp / "wait").write_text(wait)
    user.agent.on("work", bash(f"sh {script}"), lambda request: f"got {request.tool_results}")
    await user.start(language="en", claude={"allowed_tools": ["Bash(sh *)"]})
    thread = user.thread("login")
    user.discord.say(thread, "work slowly")
    await until(begun.exists, 90)
    agents = user.children("--permission-prompt-tool")

    status = (await user.shell("status")).stdout
    assert f"(pid {user.bot.process.pid}), connected" in status
    assert "-login · running" in status and "work slowly" in status

    doctor = await user.shell("doctor")
    assert doctor.returncode == 0 and "Bound to a project: 1" in doctor.stdout, doctor.stdout
    assert "✓ provider.claude.request" in doctor.stdout and "✓ database" in doctor.stdout
    assert len(user.discord.gateway.identified) == 1
    assert agents and all(agent.is_running() for agent in agents)

    copy = Path((await user.shell("backup")).stdout.strip())
    assert copy.parent == user.state / "backups" and copy.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("SELECT state FROM tasks").fetchall() == [("running",)]
    for target, why in [(copy, "exists"), (user.state / "router.db-journal", "live database")]:
        refused = await user.shell("backup", target)
        assert refused.returncode == 78 and why in refused.stderr

    release.touch()
    await user.sees(thread, "got ")
    user.agent.on("edit", bash("sh -c 'echo 1 > a.txt'"), "edited")
    await user.say(user.thread("signup"), "edit a file", "edited")
    user.agent.outage = HttpError(403, "You have reached your 5-hour usage limit")
    await user.say(thread, "more", "out of quota")
    await user.bot.kill()
    status = (await user.shell("status")).stdout
    for words in (
        "not running",
        "claude: unavailable",
        "5-hour usage limit",
        "waiting for the model",
        "Waiting for you: 1",
        "-signup · finished, not merged",
    ):
        assert words in status


async def test_before_the_first_start_there_is_nothing_to_show_or_copy(user):
    assert "还没在" in (await user.shell("status")).stdout
    backup = await user.shell("backup")
    assert backup.returncode == 78 and "run the bot first" in backup.stderr
    assert not user.state.exists()
