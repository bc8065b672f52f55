"""`status`, `doctor` and `backup` work while the bot does, and leave it alone."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.agent import bash
from tests.rig import HttpError, until


async def test_the_shell_commands_see_a_running_task_and_do_not_disturb_it(desk):
    begun, release = desk.world.tmp / "begun", desk.world.tmp / "release"
    wait = f"touch {begun}; until [ -e {release} ]; do sleep 0.1; done"
    (script := desk.world.tmp / "wait").write_text(wait)
    desk.agent.on("work", bash(f"sh {script}"), lambda request: f"got {request.tool_results}")
    await desk.start(language="en", claude={"allowed_tools": ["Bash(sh *)"]})
    thread = desk.thread("login")
    desk.discord.say(thread, "work slowly")
    await until(begun.exists, 90)
    agents = desk.children("--permission-prompt-tool")

    status = (await desk.shell("status")).stdout
    assert f"(pid {desk.bot.process.pid}), connected" in status
    assert "-login · running" in status and "work slowly" in status

    doctor = await desk.shell("doctor")
    assert doctor.returncode == 0 and "Bound to a project: 1" in doctor.stdout, doctor.stdout
    assert "✓ provider.claude.request" in doctor.stdout and "✓ database" in doctor.stdout
    assert len(desk.discord.gateway.identified) == 1
    assert agents and all(agent.is_running() for agent in agents)

    copy = Path((await desk.shell("backup")).stdout.strip())
    assert copy.parent == desk.state / "backups" and copy.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("SELECT state FROM tasks").fetchall() == [("running",)]
    for target, why in [(copy, "exists"), (desk.state / "router.db-journal", "live database")]:
        refused = await desk.shell("backup", target)
        assert refused.returncode == 78 and why in refused.stderr

    release.touch()
    await desk.sees(thread, "got ")
    desk.agent.outage = HttpError(403, "You have reached your 5-hour usage limit")
    await desk.say(thread, "more", "out of quota")
    await desk.bot.kill()
    status = (await desk.shell("status")).stdout
    for words in ("not running", "claude: out", "5-hour usage limit", "waiting for the model"):
        assert words in status


async def test_before_the_first_start_there_is_nothing_to_show_or_copy(desk):
    assert "还没在" in (await desk.shell("status")).stdout
    backup = await desk.shell("backup")
    assert backup.returncode == 78 and "run the bot first" in backup.stderr
    assert not desk.state.exists()
