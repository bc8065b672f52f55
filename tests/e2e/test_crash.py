"""However the bot ends, its children end too, and its tasks go on after the next start."""

import signal
from contextlib import suppress

import psutil

from tests.agent import bash
from tests.rig import until

BASH = {"allowed_tools": ["Bash"]}


async def test_a_task_killed_in_a_tool_is_told_and_resumed_and_nothing_is_repeated(desk):
    thread, trace = desk.thread(), desk.world.root / "trace"
    trace.touch()
    finished = bash(f"echo finished >> {trace}")
    cut_off = bash(f"trap '' TERM; echo cut-off >> {trace}; sleep 600")
    desk.agent.on("work", finished, cut_off, "all done")
    await desk.start(claude=BASH, status_after="100ms")
    desk.discord.say(thread, "work")
    await desk.sees(thread, "sleep 600")  # in the status message, and so in the store
    await until(lambda: "cut-off" in trace.read_text(), 60)

    await desk.bot.kill()
    await until(lambda: not desk.bot.orphans())  # with no successor to clear up
    await desk.bot.start()

    told = await desk.sees(thread, "机器人重启")
    await desk.sees(thread, "all done", after=told)
    assert "结果未知" in told.content
    assert trace.read_text().split() == ["finished", "cut-off"]
    assert desk.agent.turns[-1].history.count("work") == 1
    await until(lambda: not any("进行中" in text for text in desk.shown(thread)))


async def test_survivors_are_reaped_at_start_and_three_crashes_in_a_row_hold_the_task(desk):
    thread, bot_is_mended = desk.thread(), []

    async def hang(_):
        await until(lambda: bot_is_mended, 200)
        return "all done"

    desk.agent.on("work", hang)
    await desk.start()
    desk.discord.say(thread, "work")
    for crash in range(3):
        await until(lambda crash=crash: len(desk.agent.turns) > crash, 60)
        assert not desk.bot.orphans()
        for child in desk.bot.children():
            with suppress(psutil.Error):  # a child may end at any moment
                # Without its reaper, the next start must end what is left.
                if "relay.processes.reaper" in " ".join(child.cmdline()):
                    child.kill()
        await desk.bot.restart()

    held = await desk.sees(thread, "连续 3 次")
    assert len(desk.agent.turns) == 3
    bot_is_mended.append(True)
    await desk.discord.click(held, "重试")
    await desk.sees(thread, "all done")
    assert desk.agent.turns[-1].history.count("work") == 1


async def test_a_second_instance_is_refused_and_sigterm_ends_the_first_cleanly(desk):
    thread, began = desk.thread(), desk.world.root / "began"
    desk.agent.on("work", bash(f"touch {began}; sleep 600"), "all done")
    await desk.start(claude=BASH)
    desk.discord.say(thread, "work")
    await until(began.exists, 60)

    second = await desk.shell("run")
    assert second.returncode == 78
    assert "already using" in second.stderr
    assert desk.children("600")

    desk.discord.gateway.silence(deaf=True)
    await desk.bot.kill(signal.SIGTERM)
    assert desk.bot.process.returncode == 0
    assert not desk.bot.orphans()
    assert "Unclosed" not in desk.log()

    desk.bot.argv = ["nohup", *desk.bot.argv]
    await desk.bot.start()
    desk.bot.process.send_signal(signal.SIGHUP)
    await desk.sees(thread, "all done")
    assert desk.agent.turns[-1].history.count("work") == 1
    assert desk.bot.running
