"""The real bot watches itself, and applies the change that the user approves."""

import os
import sqlite3
from contextlib import closing

from tests.agent import bash
from tests.rig import until


def count(user, kind):
    with closing(sqlite3.connect(user.state / "router.db")) as db:
        return db.execute("SELECT count(*) FROM events WHERE kind = ?", (kind,)).fetchone()[0]


async def test_an_anomaly_becomes_a_proposal_that_is_approved_and_applied(user):
    channel, thread, gateway = user.channel, user.thread(), user.discord.gateway
    os.mkfifo(cue := user.world.root / "cue")
    serve = user.world.root / "serve"
    serve.write_text(f"#!/bin/sh\n(read x < {cue}; sleep 600 & sleep 600; :) > /dev/null 2>&1 &\n")
    serve.chmod(0o755)
    user.agent.on("serve", bash(str(serve)), "serving")
    observe = {
        "every": "500ms",
        "propose_after": "1s",
        "daily": "",
        "weekly": "",
    }
    observe |= {"limits": {"disconnects": 1}, "prices": {"claude": {"input": 1e5, "output": 0}}}
    claude = {"allowed_tools": [f"Bash({serve})"], "linger": 0}  # nothing is left over till it goes
    await user.start(language="en", claude=claude, observe=observe)

    await user.say(thread, "serve `it`  \n@README.md 原样", "serving")
    await user.sees(channel, "Runs have left processes running: serve ×1")
    await user.sees(channel, "Proposal P0001")
    rules = user.state / "rules/ban"
    assert not rules.exists()
    user.discord.say(channel, "!proposals P0001 approve")
    await until(lambda: list(rules.glob("*.md")), 60)
    cue.write_text("go\n")

    for _ in range(2):
        assert not any("Disconnects from Discord" in text for text in user.shown(channel))
        before = count(user, "gateway")
        await gateway.drop()
        await until(lambda before=before: count(user, "gateway") >= before + 2, 60)
    await user.sees(channel, "Disconnects from Discord in an hour: 2")
    user.discord.say(thread, "!cc /compact")
    await until(lambda: count(user, "compaction") and count(user, "run") == 2, 60)

    await user.sees(channel, "P0001 is applied")
    report = (await user.say(channel, "!report", "Report")).content
    assert "🟢 Requests passed on verbatim **100%**" in report and "unchanged 2" in report
    assert "🔴 Leftover processes **3**" in report and "compactions 1" in report
    assert "🟢 Cost **$" in report and "$0.00" not in report
    assert sum("**Leftover processes**" in t for t in user.shown(channel)) == 1
