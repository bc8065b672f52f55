"""A user's whole set-up on the rig: a git project, a config file, a channel, and the real bot."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.agent import Agent
from tests.rig import CLAUDE

PROGRAM = str(Path(sys.executable).with_name("hermes-router"))


def toml(table):
    """Nested dicts and lists as TOML, with every table inline."""

    def value(item):
        if isinstance(item, dict):
            return "{" + ", ".join(f"{value(k)} = {value(v)}" for k, v in item.items()) + "}"
        if isinstance(item, list):
            return "[" + ", ".join(map(value, item)) + "]"
        return json.dumps(item, ensure_ascii=False, default=str)

    return "".join(f"{key} = {value(item)}\n" for key, item in table.items())


class UserSetup:
    def __init__(self, world):
        self.world, self.discord = world, world.discord
        self.agent = world.model.respond = Agent()
        self.program = PROGRAM
        self.state = world.home / ".local/state/hermes-router"
        self.config_file = world.root / "config.toml"
        self.config = {
            "project_roots": [world.work],
            "status_after": "1h",  # so that a slow machine posts what a quick one does
            "discord": {"token": self.discord.token},
            "claude": {"command": CLAUDE, "sandbox": "off"},  # a sandboxed turn costs 1.6x the CPU
            "web": {"port": 0},
            "review": {"command": world.root / "no-codex"},  # never this machine's own
        }
        self.env = {}
        self.project = self.add_project("shop")
        self.channel = self.discord.add_channel("shop")

    def add_project(self, name):
        path = self.world.work / name
        path.mkdir()
        (path / "README.md").write_text(f"# {name}\n")
        self.git("init", "--quiet", "--initial-branch=main", cwd=path)
        self.commit("Begin", cwd=path)
        return path

    def git(self, *arguments, cwd=None):
        options = {"cwd": cwd or self.project, "env": self.world.env(), "text": True}
        return subprocess.check_output(["git", *arguments], **options).strip()

    def commit(self, message, cwd=None):
        self.git("add", "--all", cwd=cwd)
        self.git("commit", "--quiet", "-m", message, cwd=cwd)

    def configure(self, **settings):
        """Tables are merged into the config, one level deep."""
        for key, item in settings.items():
            self.config[key] = self.config.get(key, {}) | item if isinstance(item, dict) else item
        self.config_file.write_text(toml(self.config))

    async def start(self, *, bind=True, **settings):
        self.configure(**settings)
        argv = [self.program, "run", "--config", str(self.config_file)]
        self.bot = await self.world.start_bot(argv, self.env)
        if bind:
            await self.say(self.channel, "绑定项目 shop", "📌")

    async def shell(self, *arguments, stdin="", cwd=None):
        """Run `hermes-router` to its end, with the config file if `configure` has written one."""
        named = {"HERMES_ROUTER_CONFIG": str(self.config_file)} if self.config_file.exists() else {}
        argv = [self.program, *map(str, arguments)]
        given = stdin.encode() if isinstance(stdin, str) else stdin
        done = await self.world.run(argv, named | self.env, cwd or self.project, given)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    def thread(self, title="登录重构"):
        return self.discord.open_thread(self.channel, title)

    async def say(self, place, text, expect=None, **how):
        """Write, and return the bot's first message after that which shows `expect`."""
        message = self.discord.say(place, text, **how)
        return await self.sees(place, f"echo: {text}" if expect is None else expect, message)

    async def sees(self, place, text, after=None, timeout=60):
        def fits(message):
            return message.id > (after.id if after else 0) and text in self.discord.visible_text(
                message
            )

        try:
            return await self.discord.wait_for(place, fits, timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{text!r}: {error}\n{self.log()[-3000:]}") from None

    def shown(self, place):
        """The bot's messages in this place alone."""
        return [m.content for m in self.discord.bot_messages(place) if m.channel is place]

    def transcript(self):
        """All that stands in the channel and its threads, oldest first. 🔔 marks a ping."""
        places = [self.channel, *self.discord.threads(self.channel)]
        lines = []
        for m in sorted((m for place in places for m in place.history()), key=lambda m: m.id):
            buttons = "".join(f"[{c.get('label')}]" for c in self.discord.controls(m))
            head = f"── #{m.channel.name} · {m.author.name}{' 🔔' * bool(m.pinged)}"
            lines += filter(None, (head, m.content, buttons))
        return "\n".join(lines)

    def children(self, argument):
        """The bot's living descendants that were started with this argument."""
        found = []
        for child in self.bot.children():
            with suppress(psutil.Error):
                found += [child] * (argument in child.cmdline())
        return found

    def worktrees(self):
        return sorted(self.world.home.glob(".local/share/hermes-router/*/worktrees/*"))

    def log(self):
        files = (self.world.root / "bot.log", self.state / "router.log")
        return "".join(file.read_text() for file in files if file.exists())
