"""Secrets and deleted messages, as the user meets them: in Discord, in git and on the disk."""

import asyncio

from tests.agent import ours, said
from tests.relay.test_secrets import HEX, noise
from tests.rig import tool_use
from tests.rig.loopback import until

IN_CHECKOUT, IN_WORKTREE, TOKEN = "pw-0f-the-db", "made-by-cl4ude", f"ghp_{noise(36)}"


def cards(desk):
    return "".join(card.read_text() for card in desk.project.glob(".cc/tasks/[0-9]*.md"))


def write(desk, name, content):
    return lambda _: tool_use("Write", file_path=str(desk.worktrees()[0] / name), content=content)


def keep_secrets(desk):
    (desk.project / ".gitignore").write_text("*.env\n.env\n*.log\n")
    desk.commit("Ignore")
    (desk.project / ".env").write_text(f"PORT=3000\nDB_PASSWORD={IN_CHECKOUT}\n")


async def test_a_value_of_an_env_file_is_masked_even_after_it_is_gone_and_a_restart(desk):
    keep_secrets(desk)
    answer = f"{IN_CHECKOUT}、{IN_WORKTREE}，PORT=3000"
    masked = "[secret]、[secret]，PORT=3000"
    desk.agent.on(
        "配置",
        write(desk, "api/prod.env", f"TOKEN={IN_WORKTREE}\n"),
        write(desk, "build.log", answer),
        ours("send_file", path="api/prod.env"),
        ours("send_file", path="build.log"),
        answer,
    )
    await desk.start()
    thread = desk.thread()
    await desk.say(thread, f"配置 {IN_CHECKOUT}", masked)
    assert said(desk.agent.turns[0])[0] == f"配置 {IN_CHECKOUT}"
    assert "is private" in desk.agent.turns[3].tool_results[-1]
    sent = [file for message in desk.discord.bot_messages(thread) for file in message.attachments]
    assert [file.data.decode() for file in sent] == [masked]
    await until(lambda: masked in cards(desk))

    (desk.project / ".env").unlink()
    (desk.worktrees()[0] / "api/prod.env").write_text("TOKEN=the-n3xt-one\n")
    await desk.bot.kill()
    await desk.start(bind=False)
    await desk.say(thread, answer, f"echo: {masked}")
    await desk.say(thread, "!search PORT", "，PORT=3000")
    shown = "".join(desk.shown(thread)) + cards(desk) + desk.log()
    assert IN_CHECKOUT not in shown and IN_WORKTREE not in shown


async def test_a_key_in_a_title_or_a_summary_reaches_no_name_and_no_commit(desk):
    key = desk.env["SHOP_KEY"] = f"{HEX[:32]}.{noise(16)}"
    provider = {"name": "shop", "base_url": desk.world.model.url, "api_key_env": "SHOP_KEY"}
    desk.agent.on(
        "做",
        write(desk, "a.txt", "a"),
        tool_use("Bash", command="git add a.txt"),
        tool_use("Bash", command="git commit -m Add"),
        ours("deliver", tier="T1", summary=f"Uses {key}"),
        "好了",
    )
    await desk.start(providers=[provider], review={"reviewer": "off"})
    await desk.say(desk.thread(f"cut {key[:20]}"), "看")
    names = [tree.name[11:] for tree in desk.worktrees()]
    await desk.say(thread := desk.thread(f"add {key} now"), "做", "好了")
    assert [*names, desk.worktrees()[0].name[11:]] == ["cut", "add-now"]
    desk.discord.say(thread, "完成迭代")
    await until(lambda: "Uses [secret]" in desk.git("log", "main"), timeout=60)


async def test_a_deleted_message_leaves_search_its_card_and_the_disk(desk):
    await desk.start()
    thread, discord, text = desk.thread(), desk.discord, f"用 {TOKEN} 部署 zanzibar"
    message = discord.say(thread, text, attachments=[("note.txt", b"note")])
    await desk.sees(thread, "echo: 用 [secret] 部署 zanzibar")
    assert said(desk.agent.turns[0])[0] == text
    await until(lambda: "用 [secret] 部署 zanzibar" in cards(desk))
    [attachment] = desk.world.home.rglob("note.txt")

    discord.delete(message)
    await until(lambda: "zanzibar" not in cards(desk) and not attachment.exists())
    found = await desk.say(thread, "!search 部署", "")
    assert "zanzibar" not in found.content
    stored = [file for file in desk.state.rglob("*") if file.is_file()]
    await until(lambda: not any(b"zanzibar" in file.read_bytes() for file in stored))


async def test_messages_that_are_deleted_in_bulk_all_go(desk):
    await desk.start()
    thread, discord = desk.thread(), desk.discord
    await desk.say(thread, "visit mombasa")
    messages = []
    for text in ("visit zanzibar first", "visit zanzibar again"):
        messages.append(discord.say(thread, text))
        await desk.sees(thread, f"echo: {text}")
    await until(lambda: "zanzibar again" in cards(desk))
    discord.purge(thread, messages)
    await until(lambda: "zanzibar" not in cards(desk))
    assert "zanzibar" not in (await desk.say(thread, "!search visit", "mombasa")).content


async def test_a_deletion_while_the_bot_is_down_counts_but_a_deleted_thread_does_not(desk):
    await desk.start()
    kept, other, discord = desk.thread("one"), desk.thread("two"), desk.discord
    message = discord.say(kept, "visit zanzibar")
    await asyncio.gather(desk.sees(kept, "echo"), desk.say(other, "visit mombasa"))
    await until(lambda: "zanzibar" in cards(desk))
    await desk.bot.kill()
    discord.delete(message)
    discord.delete(other)
    await desk.start(bind=False)
    await until(lambda: "zanzibar" not in cards(desk))
    found = await desk.say(kept, "!search visit", "mombasa")
    assert "zanzibar" not in found.content
