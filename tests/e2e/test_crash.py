"""However the bot ends, its children end too, and its tasks go on after the next start."""

import signal
from contextlib import suppress

import psutil
import pytest

from tests.agent import bash
from tests.rig import until

BASH = {"allowed_tools": ["Bash"]}


@pytest.mark.unforked
async def test_a_task_killed_in_a_tool_is_told_and_resumed_and_nothing_is_repeated(user):
    thread, trace = user.thread(), user.world.root / "trace"
    trace.touch()
    finished = bash(f"echo finished >> {trace}")
    cut_off = bash(f"trap '' TERM; echo cut-off >> {trace}; sleep 600")
    user.agent.on("work", finished, cut_off, "all done")
    await user.start(claude=BASH, status_after="100ms")
    user.discord.say(thread, "work")
    await user.sees(thread, "sleep 600")  # in the status message, and so in the store
    await until(lambda: "cut-off" in trace.read_text(), 60)

    await user.bot.kill()
    await until(lambda: not user.bot.orphans())  # with no successor to clear up
    await user.bot.start()

    told = await user.sees(thread, "机器人重启")
    await user.sees(thread, "all done", after=told)
    assert "结果未知" in told.content
    assert trace.read_text().split() == ["finished", "cut-off"]
    assert user.agent.turns[-1].history.count("work") == 1
    await until(lambda: not any("进行中" in text for text in user.shown(thread)))


async def test_survivors_are_reaped_at_start_and_three_crashes_in_a_row_hold_the_task(user):
    thread, bot_is_mended = user.thread(), []

    async def hang(_):
        await until(lambda: bot_is_mended, 200)
        return "all done"

    user.agent.on("work", hang)
    await user.start()
    user.discord.say(thread, "work")
    for crash in range(3):
        await until(lambda crash=crash: len(user.agent.turns) > crash, 60)
        assert not user.bot.orphans()
        for child in user.bot.children():
            with suppress(psutil.Error):  # a child may end at any moment
                # Without its reaper, the next start must end what is left.
                if "relay.processes.reaper" in " ".join(child.cmdline()):
                    child.kill()
        await user.bot.restart()

    held = await user.sees(thread, "连续 3 次")
    assert len(user.agent.turns) == 3
    bot_is_mended.append(True)
    await user.discord.click(held, "重试")
    await user.sees(thread, "all done")
    assert user.agent.turns[-1].history.count("work") == 1


@pytest.mark.unforked
async def test_a_second_instance_is_refused_and_sigterm_ends_the_first_cleanly(user):
    thread, began = user.thread(), user.world.root / "began"
    user.agent.on("work", bash(f"touch {began}; sleep 600"), "all done")
    await user.start(claude=BASH)
    user.discord.say(thread, "work")
    await until(began.exists, 60)

    second = await user.shell("run")
    assert second.returncode == 78
    assert "already using" in second.stderr
    assert user.children("600")

    user.discord.gateway.silence(deaf=True)
    await user.bot.kill(signal.SIGTERM)
    assert user.bot.process.returncode == 0
    assert not user.bot.orphans()
    assert "Unclosed" not in user.log()

    user.bot.argv = ["nohup", *user.bot.argv]
    await user.bot.start()
    user.bot.process.send_signal(signal.SIGHUP)
    await user.sees(thread, "all done")
    assert user.agent.turns[-1].history.count("work") == 1
    assert user.bot.running
