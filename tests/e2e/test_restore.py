"""However an older database comes back, the real bot does nothing twice."""

import asyncio
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.agent import ask
from tests.rig import until

OFFER = "older copy of its database"


def put_back(user, copy):
    for file in user.state.glob("router.db*"):
        file.unlink()
    shutil.copy(copy, user.state / "router.db")


@pytest.mark.parametrize("how", ["backup", "cp", "snapshot"])
async def test_what_was_written_since_is_offered_and_old_buttons_do_nothing(user, how):
    copy, thread = user.world.root / "copy", user.thread("login")
    user.agent.on("choose", ask("Which one?"))
    await user.start(language="en")
    for entry in ("alpha", "beta"):
        await user.say(user.channel, f"!memory add {entry}", entry)
    if how == "backup":
        assert (await user.shell("backup", copy)).returncode == 0
    else:
        await user.bot.kill(signal.SIGTERM)
        if how == "cp":
            shutil.copy(user.state / "router.db", copy)
        else:
            shutil.copytree(user.state, copy)
        await user.bot.start()
    await user.say(user.channel, "!memory forget m1", "alpha")
    question = await user.say(thread, "choose", "Which one?")
    await user.bot.kill(signal.SIGTERM)
    if how == "snapshot":
        shutil.rmtree(user.state)
        shutil.copytree(copy, user.state)
    else:
        put_back(user, copy)
    memory, turns = (user.state / "memories/MEMORY.md").read_text(), len(user.agent.turns)

    await user.bot.start()
    assert "forget m1" in (await user.sees(user.channel, OFFER)).content
    offer = await user.sees(thread, OFFER)
    await user.discord.click(question, user.discord.controls(question)[0]["label"])
    await until(lambda: any("it does nothing" in event.text for event in user.discord.events))
    assert (user.state / "memories/MEMORY.md").read_text() == memory
    assert len(user.agent.turns) == turns

    await user.bot.restart()
    await user.discord.click(offer, user.discord.controls(offer)[0]["label"])
    await user.sees(thread, "Which one?", offer)
    assert sum(OFFER in text for text in user.shown(thread)) == 1


async def test_a_task_that_was_running_in_a_snapshot_and_has_ended_since_is_only_offered(user):
    copy, thread, gate = user.world.root / "copy", user.thread("login"), asyncio.Event()

    async def slow(_):
        await gate.wait()
        return "deployed"

    user.agent.on("deploy", slow)
    await user.start(language="en")
    user.discord.say(thread, "deploy")
    await until(lambda: user.agent.turns, 60)
    await user.bot.kill()
    shutil.copytree(user.state, copy)
    gate.set()
    await user.bot.start()
    await until(lambda: "run ends" in user.log(), 60)
    await user.say(thread, "status", "Provider")
    await user.bot.kill()
    assert not any(OFFER in text for text in user.shown(thread))
    shutil.rmtree(user.state)
    shutil.copytree(copy, user.state)
    turns = len(user.agent.turns)

    await user.bot.start()
    assert "- deploy" in (await user.sees(thread, OFFER)).content
    assert len(user.agent.turns) == turns


async def test_a_restart_is_no_restore_even_if_the_clock_was_ahead_at_installation(user):
    await user.start(language="en")
    await user.discord.slash(user.channel, "status")
    await user.say(user.channel, "!memory add alpha", "alpha")
    await user.bot.kill()
    with closing(sqlite3.connect(user.state / "router.db")) as db, db:
        db.execute("UPDATE marks SET value = value + (2592000000 << 22) WHERE id = 'installed'")
    missed = user.discord.say(user.channel, "!memory add beta")
    await user.bot.start()
    assert OFFER not in (await user.sees(user.channel, "beta", missed)).content
    assert not any(OFFER in text for text in user.shown(user.channel))
