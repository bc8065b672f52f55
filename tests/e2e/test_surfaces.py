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
    def __init__(self, desk):
        self.desk, self.place, self.last = desk, desk.channel, None

    async def start(self):
        await self.desk.start()

    async def restart(self):
        await self.desk.bot.restart()
        self.place = self.desk.channel

    async def open(self, title):
        self.place = self.desk.thread(title)

    async def say(self, words, expect):
        self.last = self.desk.discord.say(self.place, words)
        await self.sees(expect)

    async def sees(self, shown):
        self.last = await self.desk.sees(self.desk.channel, shown, self.last)
        self.place = self.last.channel

    async def press(self, *labels):
        discord = self.desk.discord
        await (
            discord.select(self.last, labels) if labels[1:] else discord.click(self.last, *labels)
        )

    def files(self):
        posted = self.desk.discord.bot_messages(self.desk.channel)
        return [file.data for message in posted for file in message.attachments]

    def everything(self):
        return "\n".join(event.text for event in self.desk.discord.events)


class InTerminal:
    def __init__(self, desk):
        self.desk, self.screen, self.read_to = desk, desk.world.root / "screen", 0

    async def start(self):
        self.desk.configure(discord={"token": ""})
        self.keyboard, stdin = pty.openpty()
        with self.screen.open("ab") as screen:
            self.process = subprocess.Popen(
                [self.desk.program, "chat", "--config", self.desk.config_file],
                cwd=self.desk.project,
                env=self.desk.world.env(self.desk.env),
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
        return [file.read_bytes() for file in self.desk.world.home.glob(".local/**/downloads/*")]

    def everything(self):
        return self.screen.read_text(errors="replace")


@pytest.fixture(params=[OnDiscord, InTerminal])
def user(request, desk):
    return request.param(desk)


async def test_questions_are_answered_by_a_press_or_in_words_even_after_a_restart(desk, user):
    desk.agent.on("加缓存", ask("用哪种缓存？"))
    desk.agent.on("SQLite", ask(question("缓存哪些？", ("商品", "订单", "用户"), multi=True)))
    desk.agent.on("商品, 用户", ask("多久过期？"))
    await user.start()
    await user.open("cache")
    await user.say("加缓存", "用哪种缓存")
    await user.press("SQLite")
    await user.sees("缓存哪些")
    await user.press("商品", "用户")
    await user.sees("多久过期")

    await user.restart()
    await user.say("继续cache", "继续迭代")
    await user.sees("多久过期")
    await user.say("一小时", "echo: 一小时")
    spoken = [said(turn) for turn in desk.agent.turns]
    assert spoken == [["加缓存"], ["SQLite"], ["商品, 用户"], ["一小时"]]
    assert "加缓存" in desk.agent.turns[-1].history


async def test_chat_becomes_an_iteration_that_asks_leave_and_sends_a_file(desk, user):
    desk.env["ANTHROPIC_API_KEY"] = secret = "sk-a-key-that-must-not-show"
    write = bash(f"python3 -c \"open('out.txt', 'w').write('key {secret}')\"")
    desk.agent.on("出个报告", "这得开迭代")
    await user.start()
    await user.say("出个报告", "这得开迭代")
    desk.agent.on("出个报告", write, ours("send_file", path="out.txt"), f"好了 {secret}")
    await user.press("开为迭代")
    await user.sees("新迭代")
    await user.sees("🔐")
    await user.say("好", "好了 [secret]")
    assert user.files() == [b"key [secret]"] and secret not in user.everything()


async def test_chat_needs_no_config_and_takes_a_script_on_standard_input(desk):
    desk.env |= {"PATH": f"{CLAUDE.parent}:/usr/bin:/bin", "HERMES_ROUTER_LANGUAGE": "en"}
    desk.agent.on("add a cache", ask("Which cache?"))
    desk.agent.on("neither", "Fine\x1b[2J.")
    done = await desk.shell("chat", stdin="!new cache\r\n\r\nadd a cache\r\n#9\r\nneither\r\n")

    shown = ("project **shop**", "New iteration", "Which cache?", "no such button", "Fine[2J.")
    assert re.search(".*".join(map(re.escape, shown)), done.stdout, re.S)
    assert (done.returncode, done.stderr) == (0, "")
    assert not re.search("thread|channel", done.stdout)


async def test_chat_outlives_a_garbled_line_ends_on_ctrl_c_and_recalls_what_waits(desk):
    user = InTerminal(desk)
    desk.agent.on("加缓存", ask("用哪种缓存？"))
    await user.start()
    os.write(user.keyboard, "好".encode()[:2] + b"\n")
    await user.sees("UTF-8")
    await user.say("x" * 5000, "被终端截断")
    await user.say("加缓存", "用哪种缓存")
    await user.open("cache")
    await user.say("加缓存", "用哪种缓存")

    user.process.send_signal(signal.SIGINT)
    await until(lambda: user.process.poll() == 0, 60)
    again = await desk.shell("chat")
    assert "用哪种缓存" in again.stdout and "-cache` 等你回答" in again.stdout
    os.close(user.keyboard)
