"""`待办` on the real bot, from a channel that has no project."""

import discord

from tests.agent import ask


async def test_it_links_to_an_open_question_unless_someone_here_cannot_read_it(user):
    await user.start()
    general, thread = user.discord.add_channel("general"), user.thread()
    user.agent.on("重构登录", ask("保留旧会话吗？"))
    await user.say(thread, "重构登录", "保留旧会话吗")

    listed = await user.say(general, "待办", "1 件事等你处理")
    assert f"**shop** <#{thread.id}> · 等你回答" in listed.content

    user.channel.denied[user.discord.stranger] = discord.Permissions(view_channel=True).value
    counted = await user.say(general, "待办", "另有 1 件等你处理")
    assert "shop" not in counted.content and "旧会话" not in counted.content
