"""Settings change from the chat and from the file, while the real bot runs."""

import socket

import aiohttp

from tests.rig import tool_use


async def test_settings_change_without_a_restart(user):
    discord, friend = user.discord, user.discord.stranger
    user.agent.on("写文件", tool_use("Write", file_path="a.txt", content="a"), "写好了")
    await user.start(discord={"allowed_users": [discord.owner.id, friend.id]})
    thread = user.thread()
    await user.say(thread, "你好", author=friend)

    await user.say(thread, "!config dev `vite --port $PORT | cat`", "vite --port $PORT | cat")
    await user.say(thread, "!config permission_mode manual", "下一轮起生效")
    await user.say(thread, "!config", "在聊天中设置")
    card = await user.say(thread, "写文件", "a.txt")  # the warm process would not have asked
    await discord.click(card, "允许")
    await user.sees(thread, "写好了")

    user.config_file.write_text(user.config_file.read_text() + "language = en\n")
    await user.sees(user.channel, "line 7")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    user.configure(
        language="en",
        discord={"allowed_users": [discord.owner.id]},
        web={"port": port},
        features={"rules": False},
        projects={"shop": {"dev": "serve"}},
    )
    told = await user.sees(user.channel, "In force now")
    assert told.content.endswith("restart the bot: `features.rules`")
    await user.sees(user.channel, "applies again: `serve`")

    discord.say(thread, "!config setup theirs", author=friend)
    assert "theirs" not in (await user.say(thread, "!config", "Settings of shop")).content
    async with aiohttp.ClientSession() as web, web.get(f"http://127.0.0.1:{port}/healthz") as page:
        assert "gateway" in await page.text()


async def test_a_replaced_key_is_used_by_the_next_turn_of_a_warm_process(user):
    user.state.mkdir(parents=True)
    (key_file := user.state / "service.env").write_text("KIMI_KEY=the-first-key\n")
    provider = {"name": "kimi", "base_url": user.world.model.url, "api_key_env": "KIMI_KEY"}
    await user.start(providers=[provider])
    await user.say(thread := user.thread(), "one")

    key_file.write_text("KIMI_KEY=the-second-key\n")
    await user.sees(user.channel, "KIMI_KEY")
    await user.say(thread, "two")
    assert "the-second-key" in user.agent.turns[-1].headers.values()
