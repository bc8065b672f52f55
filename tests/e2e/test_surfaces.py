"""One contract for both surfaces: the same user, on Discord and in `hermes-router chat`."""

import os
import pty
import re
import signal
import subprocess

import pytest

from tests.agent import ask, bash, ours, question, said
from tests.rig import CLAUDE, until


class OnDiscord:
    def __init__(self, user):
        self.user, self.place, self.last = user, user.channel, None

    async def start(self):
        await self.user.start()

    async def restart(self):
        await self.user.bot.restart()
        self.place = self.user.channel

    async def open(self, title):
        self.place = self.user.thread(title)

    async def say(self, words, expect):
        self.last = self.user.discord.say(self.place, words)
        await self.sees(expect)

    async def sees(self, shown):
        self.last = await self.user.sees(self.user.channel, shown, self.last)
        self.place = self.last.channel

    async def press(self, *labels):
        discord = self.user.discord
        await (
            discord.select(self.last, labels) if labels[1:] else discord.click(self.last, *labels)
        )

    def files(self):
        posted = self.user.discord.bot_messages(self.user.channel)
        return [file.data for message in posted for file in message.attachments]

    def everything(self):
        return "\n".join(event.text for event in self.user.discord.events)


class InTerminal:
    def __init__(self, user):
        self.user, self.screen, self.read_to = user, user.world.root / "screen", 0

    async def start(self):
        self.user.configure(discord={"token": ""})
        self.keyboard, stdin = pty.openpty()
        with self.screen.open("ab") as screen:
            self.process = subprocess.Popen(
                [self.user.program, "chat", "--config", self.user.config_file],
                cwd=self.user.project,
                env=self.user.world.env(self.user.env),
                stdin=stdin,
                stdout=screen,
                stderr=screen,
            )
        os.close(stdin)
        await self.sees("已绑定项目")

    async def restart(self):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)
        await self.start()

    async def open(self, title):
        await self.say(f"!new {title}", title)

    async def say(self, words, expect):
        os.write(self.keyboard, f"{words}\n".encode())
        await self.sees(expect)

    async def sees(self, shown):
        try:
            self.read_to = await until(lambda: self.everything().find(shown, self.read_to) + 1, 60)
        except TimeoutError:
            raise TimeoutError(f"no {shown!r} in {self.everything()}") from None

    async def press(self, *labels):
        numbers = [re.findall(rf"\[#(\d+) {label}", self.everything())[-1] for label in labels]
        os.write(self.keyboard, f"#{','.join(numbers)}\n".encode())

    def files(self):
        return [file.read_bytes() for file in self.user.world.home.glob(".local/**/downloads/*")]

    def everything(self):
        return self.screen.read_text(errors="replace")


@pytest.fixture(params=[OnDiscord, InTerminal])
def client(request, user):
    return request.param(user)


async def test_questions_are_answered_by_a_press_or_in_words_even_after_a_restart(user, client):
    user.agent.on("加缓存", ask("用哪种缓存？"))
    user.agent.on("SQLite", ask(question("缓存哪些？", ("商品", "订单", "用户"), multi=True)))
    user.agent.on("商品, 用户", ask("多久过期？"))
    await client.start()
    await client.open("cache")
    await client.say("加缓存", "用哪种缓存")
    await client.press("SQLite")
    await client.sees("缓存哪些")
    await client.press("商品", "用户")
    await client.sees("多久过期")

    await client.restart()
    await client.say("继续cache", "继续迭代")
    await client.sees("多久过期")
    await client.say("一小时", "echo: 一小时")
    spoken = [said(turn) for turn in user.agent.turns]
    assert spoken == [["加缓存"], ["SQLite"], ["商品, 用户"], ["一小时"]]
    assert "加缓存" in user.agent.turns[-1].history


async def test_chat_becomes_an_iteration_that_asks_leave_and_sends_a_file(user, client):
    user.env["ANTHROPIC_API_KEY"] = secret = "sk-a-key-that-must-not-show"
    write = bash(f"python3 -c \"open('out.txt', 'w').write('key {secret}')\"")
    user.agent.on("出个报告", "这得开迭代")
    await client.start()
    await client.say("出个报告", "这得开迭代")
    user.agent.on("出个报告", write, ours("send_file", path="out.txt"), f"好了 {secret}")
    await client.press("开为迭代")
    await client.sees("新迭代")
    await client.sees("🔐")
    await client.say("好", "好了 [secret]")
    assert client.files() == [b"key [secret]"] and secret not in client.everything()


async def test_chat_needs_no_config_and_takes_a_script_on_standard_input(user):
    user.env |= {"PATH": f"{CLAUDE.parent}:/usr/bin:/bin", "HERMES_ROUTER_LANGUAGE": "en"}
    user.agent.on("add a cache", ask("Which cache?"))
    user.agent.on("neither", "Fine\x1b[2J.")
    done = await user.shell("chat", stdin="!new cache\r\n\r\nadd a cache\r\n#9\r\nneither\r\n")

    shown = ("project **shop**", "New iteration", "Which cache?", "no such button", "Fine[2J.")
    assert re.search(".*".join(map(re.escape, shown)), done.stdout, re.S)
    assert (done.returncode, done.stderr) == (0, "")
    assert not re.search("thread|channel", done.stdout)


async def test_chat_outlives_a_garbled_line_ends_on_ctrl_c_and_recalls_what_waits(user):
    client = InTerminal(user)
    user.agent.on("加缓存", ask("用哪种缓存？"))
    await client.start()
    os.write(client.keyboard, "好".encode()[:2] + b"\n")
    await client.sees("UTF-8")
    await client.say("x" * 5000, "被终端截断")
    await client.say("加缓存", "用哪种缓存")
    await client.open("cache")
    await client.say("加缓存", "用哪种缓存")

    client.process.send_signal(signal.SIGINT)
    await until(lambda: client.process.poll() == 0, 60)
    again = await user.shell("chat")
    assert "用哪种缓存" in again.stdout and "-cache` 等你回答" in again.stdout
    os.close(client.keyboard)
