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


def put_back(desk, copy):
    for file in desk.state.glob("router.db*"):
        file.unlink()
    shutil.copy(copy, desk.state / "router.db")


@pytest.mark.parametrize("how", ["backup", "cp", "snapshot"])
async def test_what_was_written_since_is_offered_and_old_buttons_do_nothing(desk, how):
    copy, thread = desk.world.root / "copy", desk.thread("login")
    desk.agent.on("choose", ask("Which one?"))
    await desk.start(language="en")
    for entry in ("alpha", "beta"):
        await desk.say(desk.channel, f"!memory add {entry}", entry)
    if how == "backup":
        assert (await desk.shell("backup", copy)).returncode == 0
    else:
        await desk.bot.kill(signal.SIGTERM)
        if how == "cp":
            shutil.copy(desk.state / "router.db", copy)
        else:
            shutil.copytree(desk.state, copy)
        await desk.bot.start()
    await desk.say(desk.channel, "!memory forget m1", "alpha")
    question = await desk.say(thread, "choose", "Which one?")
    await desk.bot.kill(signal.SIGTERM)
    if how == "snapshot":
        shutil.rmtree(desk.state)
        shutil.copytree(copy, desk.state)
    else:
        put_back(desk, copy)
    memory, turns = (desk.state / "memories/MEMORY.md").read_text(), len(desk.agent.turns)

    await desk.bot.start()
    assert "forget m1" in (await desk.sees(desk.channel, OFFER)).content
    offer = await desk.sees(thread, OFFER)
    await desk.discord.click(question, desk.discord.controls(question)[0]["label"])
    await until(lambda: any("it does nothing" in event.text for event in desk.discord.events))
    assert (desk.state / "memories/MEMORY.md").read_text() == memory
    assert len(desk.agent.turns) == turns

    await desk.bot.restart()
    await desk.discord.click(offer, desk.discord.controls(offer)[0]["label"])
    await desk.sees(thread, "Which one?", offer)
    assert sum(OFFER in text for text in desk.shown(thread)) == 1


async def test_a_task_that_was_running_in_a_snapshot_and_has_ended_since_is_only_offered(desk):
    copy, thread, gate = desk.world.root / "copy", desk.thread("login"), asyncio.Event()

    async def slow(_):
        await gate.wait()
        return "deployed"

    desk.agent.on("deploy", slow)
    await desk.start(language="en")
    desk.discord.say(thread, "deploy")
    await until(lambda: desk.agent.turns, 60)
    await desk.bot.kill()
    shutil.copytree(desk.state, copy)
    gate.set()
    await desk.bot.start()
    await until(lambda: "run ends" in desk.log(), 60)
    await desk.say(thread, "status", "Provider")
    await desk.bot.kill()
    assert not any(OFFER in text for text in desk.shown(thread))
    shutil.rmtree(desk.state)
    shutil.copytree(copy, desk.state)
    turns = len(desk.agent.turns)

    await desk.bot.start()
    assert "- deploy" in (await desk.sees(thread, OFFER)).content
    assert len(desk.agent.turns) == turns


async def test_a_restart_is_no_restore_even_if_the_clock_was_ahead_at_installation(desk):
    await desk.start(language="en")
    await desk.discord.slash(desk.channel, "status")
    await desk.say(desk.channel, "!memory add alpha", "alpha")
    await desk.bot.kill()
    with closing(sqlite3.connect(desk.state / "router.db")) as db, db:
        db.execute("UPDATE marks SET value = value + (2592000000 << 22) WHERE id = 'installed'")
    missed = desk.discord.say(desk.channel, "!memory add beta")
    await desk.bot.start()
    assert OFFER not in (await desk.sees(desk.channel, "beta", missed)).content
    assert not any(OFFER in text for text in desk.shown(desk.channel))
