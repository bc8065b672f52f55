"""Secrets and deleted messages, as the user meets them: in Discord, in git and on the disk."""

import asyncio

from tests.agent import ours, said
from tests.relay.test_secrets import HEX, noise
from tests.rig import tool_use
from tests.rig.loopback import until

IN_CHECKOUT, IN_WORKTREE, TOKEN = "pw-0f-the-db", "made-by-cl4ude", f"ghp_{noise(36)}"


def cards(user):
    return "".join(card.read_text() for card in user.project.glob(".cc/tasks/[0-9]*.md"))


def write(user, name, content):
    return lambda _: tool_use("Write", file_path=str(user.worktrees()[0] / name), content=content)


def keep_secrets(user):
    (user.project / ".gitignore").write_text("*.env\n.env\n*.log\n")
    user.commit("Ignore")
    (user.project / ".env").write_text(f"PORT=3000\nDB_PASSWORD={IN_CHECKOUT}\n")


async def test_a_value_of_an_env_file_is_masked_even_after_it_is_gone_and_a_restart(user):
    keep_secrets(user)
    answer = f"{IN_CHECKOUT}、{IN_WORKTREE}，PORT=3000"
    masked = "[secret]、[secret]，PORT=3000"
    user.agent.on(
        "配置",
        write(user, "api/prod.env", f"TOKEN={IN_WORKTREE}\n"),
        write(user, "build.log", answer),
        ours("send_file", path="api/prod.env"),
        ours("send_file", path="build.log"),
        answer,
    )
    await user.start()
    thread = user.thread()
    await user.say(thread, f"配置 {IN_CHECKOUT}", masked)
    assert said(user.agent.turns[0])[0] == f"配置 {IN_CHECKOUT}"
    assert "is private" in user.agent.turns[3].tool_results[-1]
    sent = [file for message in user.discord.bot_messages(thread) for file in message.attachments]
    assert [file.data.decode() for file in sent] == [masked]
    await until(lambda: masked in cards(user))

    (user.project / ".env").unlink()
    (user.worktrees()[0] / "api/prod.env").write_text("TOKEN=the-n3xt-one\n")
    await user.bot.kill()
    await user.start(bind=False)
    await user.say(thread, answer, f"echo: {masked}")
    await user.say(thread, "!search PORT", "，PORT=3000")
    shown = "".join(user.shown(thread)) + cards(user) + user.log()
    assert IN_CHECKOUT not in shown and IN_WORKTREE not in shown


async def test_a_key_in_a_title_or_a_summary_reaches_no_name_and_no_commit(user):
    key = user.env["SHOP_KEY"] = f"{HEX[:32]}.{noise(16)}"
    provider = {"name": "shop", "base_url": user.world.model.url, "api_key_env": "SHOP_KEY"}
    user.agent.on(
        "做",
        write(user, "a.txt", "a"),
        tool_use("Bash", command="git add a.txt"),
        tool_use("Bash", command="git commit -m Add"),
        ours("deliver", tier="T1", summary=f"Uses {key}"),
        "好了",
    )
    user.configure(claude={"allowed_tools": ["Bash(git *)"]})
    await user.start(providers=[provider], review={"reviewer": "off"})
    await user.say(user.thread(f"cut {key[:20]}"), "看")
    names = [tree.name[11:] for tree in user.worktrees()]
    await user.say(thread := user.thread(f"add {key} now"), "做", "好了")
    assert [*names, user.worktrees()[0].name[11:]] == ["cut", "add-now"]
    user.discord.say(thread, "完成迭代")
    await until(lambda: "Uses [secret]" in user.git("log", "main"), timeout=60)


async def test_a_deleted_message_leaves_search_its_card_and_the_disk(user):
    await user.start()
    thread, discord, text = user.thread(), user.discord, f"用 {TOKEN} 部署 zanzibar"
    message = discord.say(thread, text, attachments=[("note.txt", b"note")])
    await user.sees(thread, "echo: 用 [secret] 部署 zanzibar")
    assert said(user.agent.turns[0])[0] == text
    await until(lambda: "用 [secret] 部署 zanzibar" in cards(user))
    [attachment] = user.world.home.rglob("note.txt")

    discord.delete(message)
    await until(lambda: "zanzibar" not in cards(user) and not attachment.exists())
    found = await user.say(thread, "!search 部署", "")
    assert "zanzibar" not in found.content
    stored = [file for file in user.state.rglob("*") if file.is_file()]
    await until(lambda: not any(b"zanzibar" in file.read_bytes() for file in stored))


async def test_messages_that_are_deleted_in_bulk_all_go(user):
    await user.start()
    thread, discord = user.thread(), user.discord
    await user.say(thread, "visit mombasa")
    messages = []
    for text in ("visit zanzibar first", "visit zanzibar again"):
        messages.append(discord.say(thread, text))
        await user.sees(thread, f"echo: {text}")
    await until(lambda: "zanzibar again" in cards(user))
    discord.purge(thread, messages)
    await until(lambda: "zanzibar" not in cards(user))
    assert "zanzibar" not in (await user.say(thread, "!search visit", "mombasa")).content


async def test_a_deletion_while_the_bot_is_down_counts_but_a_deleted_thread_does_not(user):
    await user.start()
    kept, other, discord = user.thread("one"), user.thread("two"), user.discord
    message = discord.say(kept, "visit zanzibar")
    await asyncio.gather(user.sees(kept, "echo"), user.say(other, "visit mombasa"))
    await until(lambda: "zanzibar" in cards(user))
    await user.bot.kill()
    discord.delete(message)
    discord.delete(other)
    await user.start(bind=False)
    await until(lambda: "zanzibar" not in cards(user))
    found = await user.say(kept, "!search visit", "mombasa")
    assert "zanzibar" not in found.content
