"""Typing starts a session's process, so that the request finds it ready."""

from tests.prefixes import read_again
from tests.rig import until


def processes(user):
    return {process.pid for process in user.children("--settings")}


async def test_only_an_allowed_users_typing_starts_the_process_that_the_request_then_takes(user):
    discord = user.discord
    await user.start()
    await user.say(thread := user.thread(), "一")
    await user.bot.restart()
    await user.say(user.channel, "状态", "")  # so the bot is serving
    shown, calls = len(discord.events), len(user.world.model.requests)

    discord.typing(user.channel, author=discord.stranger)
    discord.typing(user.channel, author=discord.bot)
    discord.typing(thread)
    await until(lambda: processes(user))
    started = processes(user)
    assert (len(discord.events), len(user.world.model.requests)) == (shown, calls)

    await user.say(thread, "二")
    assert processes(user) == started and len(started) == 1
    assert read_again(user.agent.heard("一"), user.agent.heard("二")) == []

    discord.typing(user.channel)
    await until(lambda: processes(user) - started)
    await user.bot.kill()
    await until(lambda: not user.bot.orphans())
