"""Puts the recorded state in place: the bot's files, the git project and Discord's history."""

import json
import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from tests.released.placeholders import STATE, placeholders
from tests.rig.discord_state import EPOCH_MS, PUBLIC_THREAD, Channel, Message

AGE = 3600  # seconds: the parked task and the schedule are due, and no session has expired
_NUMBER = re.compile(r"(?<![\w.-])\d{10,19}(?!\w)")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")


def load(user, database="router.sql"):
    """As if the released bot had stopped `AGE` ago. Returns the threads, by name."""
    recorded_at = int(re.search(r'"recorded_at": (\d+)', (STATE / "world.json").read_text())[1])
    seconds = int(time.time()) - AGE - recorded_at

    def read(name):
        text = _shift((STATE / name).read_text(), recorded_at, seconds)
        for placeholder, value in placeholders(user).items():
            text = text.replace(placeholder, value)
        return text

    world, sql = json.loads(read("world.json")), read(database)
    user.state.mkdir(parents=True, mode=0o700)
    with closing(sqlite3.connect(user.state / "router.db")) as db:
        db.executescript(f"BEGIN; {sql} COMMIT;")
    (user.state / "router.db").chmod(0o600)
    _load_project(user, world["worktrees"])
    for name, text in world["files"].items():
        path = Path(name)
        (path if text is None else path.parent).mkdir(parents=True, exist_ok=True)
        if text is not None:
            path.write_text(text)
    return _load_discord(user, *world["discord"])


def _shift(text, recorded_at, seconds):
    """Move every time near the recording: Unix times in s or ms, Discord's ids and ISO dates."""

    def number(match):
        value = int(match[0])
        for per_second in (1, 1000):
            if abs(value / per_second - recorded_at) < 365 * 86400:
                return str(value + seconds * per_second)
        if abs(((value >> 22) + EPOCH_MS) / 1000 - recorded_at) < 86400:
            return str(value + (seconds * 1000 << 22))
        return match[0]

    def date(match):
        return (datetime.fromisoformat(match[0]) + timedelta(seconds=seconds)).isoformat()

    return _ISO_TIME.sub(date, _NUMBER.sub(number, text))


def _load_project(user, worktrees):
    """The commits keep their dates, and so the hashes by which the database knows them."""
    shutil.rmtree(user.project / ".git")
    user.git("init", "--quiet", "--initial-branch=main")
    commits = (STATE / "shop.fast-export").read_bytes()
    how = {"cwd": user.project, "env": user.world.env(), "check": True}
    subprocess.run(["git", "fast-import", "--quiet"], input=commits, **how)
    user.git("reset", "--quiet", "--hard")
    for path, branch in worktrees.items():
        user.git("worktree", "add", "--quiet", path, branch)


def _load_discord(user, channel, *threads):
    discord = user.discord
    users = {member.name: member for member in discord.users}

    def add(messages, **fields):
        place = Channel(discord.guild_id, **fields)
        discord.channels[place.id] = place
        for message in messages:
            reactions = {emoji: [discord.bot] for emoji in message["reactions"]}
            live = {"author": users[message["author"]], "reactions": reactions}
            place.messages[message["id"]] = Message(place, **message | live)
        place.last_message_id = max(place.messages)
        return place

    del discord.channels[user.channel.id]
    user.channel = add(**channel)
    below = {"type": PUBLIC_THREAD, "parent": user.channel, "owner": discord.owner}
    return {thread["name"]: add(**thread, **below) for thread in threads}
