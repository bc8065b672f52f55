"""Runs the released bot on the rig, and writes what it stored to `state/` as text.

Run it as `python -m tests.released.record`, in a clone that has the release's commit.
"""

import asyncio
import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from tests import projects
from tests.agent import ask, bash
from tests.desk import Desk
from tests.released.placeholders import STATE, placeholders
from tests.rig import HttpError, World, until

RELEASE = "d9e99da"
QUOTA = HttpError.of(403, "permission_error", "You have reached your 5-hour usage limit.")
MESSAGE_FIELDS = ("id", "type", "content", "components", "flags", "edited_timestamp")


def export(commit, directory):
    """Returns a program that runs the bot as it was at that commit."""
    directory.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "-x"], input=archive, cwd=directory, check=True)
    program = directory / "hermes-router"
    program.write_text(f"#!{sys.executable}\nfrom bot.cli import main\nraise SystemExit(main())\n")
    program.chmod(0o755)
    return str(program)


def commit(name):
    return bash(f"touch {name} && git add {name} && git commit -m 'Add {name}'")


async def archive_an_iteration(desk):
    desk.agent.on("Add a cart", commit("cart.py"), "The cart is added.")
    await desk.start(lifetimes={"thread_idle": "2s"})
    thread = desk.thread("archived")
    await desk.say(thread, "Add a cart", "The cart is added.")
    await until(lambda: thread.archived and not desk.worktrees(), 60)
    desk.configure(lifetimes={"thread_idle": "3d"})
    await desk.bot.restart(signal.SIGTERM)


async def work_before_the_backup(desk):
    await desk.say(desk.channel, "!remember --hard --match 'touch banned' Keep out", "规则已生效")
    await desk.say(desk.channel, "!memory add Prefer uv to pip.", "记住了")
    desk.agent.on("Start a search", commit("search.py"), "The search is started.")
    await desk.say(desk.thread("live"), "Start a search", "The search is started.")
    await desk.say(desk.channel, "!search cart", "最近的匹配")  # which fills the search index
    [worktree] = desk.worktrees()
    projects.write(worktree, {"draft.txt": "not committed\n", "data/rows.csv": "ignored\n"})


async def work_after_the_backup(desk):
    desk.agent.on("Add a login", commit("login.py"), "The login is added.")
    await desk.say(merged := desk.thread("merged"), "Add a login", "The login is added.")
    await desk.say(merged, "完成迭代", "已合并到")
    await desk.sees(merged, "观察：未验证")

    desk.agent.on("Add a cache", ask("Which cache?"))
    await desk.say(desk.thread("question"), "Add a cache", "Which cache?")

    def answer_while_discord_fails(_):
        desk.discord.rest.fail(1000, 503, f"POST /channels/{unsent.id}/messages")
        return "There are 42 orders."

    await desk.say(unsent := desk.thread("unsent"), "Hello")
    desk.agent.on("Count the orders", answer_while_discord_fails)
    desk.discord.say(unsent, "Count the orders")
    await until(lambda: any(call.status == 503 for call in desk.discord.rest.calls), 60)

    desk.agent.outage = QUOTA
    await desk.say(desk.thread("parked"), "Write the manual", "额度用完了")
    await desk.say(desk.thread("schedule"), '!schedule "*/10 * * * *" Check the links', "定时任务")


def dump(database):
    """As SQL. `iterdump` cannot dump a full-text index, whose own tables hold its rows."""
    with closing(sqlite3.connect(database)) as db:
        lines = [f"PRAGMA user_version = {db.execute('PRAGMA user_version').fetchone()[0]};"]
        kinds = {row[1]: row[2] for row in db.execute("PRAGMA table_list")}
        schema = db.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
        for name, sql in schema:
            if kinds.get(name) != "shadow" and name != "sqlite_sequence":
                lines.append(f"{sql};")
        for name, _ in sorted(schema, key=lambda row: row[0] == "sqlite_sequence"):
            if kinds.get(name) in ("table", "shadow"):
                if kinds[name] == "shadow" or name == "sqlite_sequence":
                    lines.append(f"DELETE FROM {name};")
                for row in db.execute(f"SELECT * FROM {name}"):
                    lines.append(f"INSERT INTO {name} VALUES ({', '.join(map(literal, row))});")
    return "\n".join(lines) + "\n"


def literal(value):
    """SQLite's own `quote` writes a time with an exponent, which `load` could not shift."""
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else repr(value)


def files(desk):
    """By path, the text of each file that git cannot rebuild. A directory has None."""
    paths = [
        *(p for p in desk.state.rglob("*") if not p.name.startswith("router")),
        *desk.project.glob(".cc/**/*"),
        *desk.project.glob(".git/worktrees/*/hermes-*"),
        desk.project / ".git/info/exclude",
        *desk.world.home.glob(".local/share/hermes-router/*/*/*"),
    ]
    for tree in desk.worktrees():
        paths += tree.glob("features/*")
        paths += [tree / name for name in desk.git("ls-files", "--others", cwd=tree).splitlines()]
    found = {path: None if path.is_dir() else path.read_text() for path in paths}
    for path in desk.world.home.glob(".claude/projects/*-question/*.jsonl"):
        found[path] = conversation(path)
    return {str(path): text for path, text in sorted(found.items())}


def conversation(transcript):
    """The turns of a Claude Code session, without its notes about the machine."""
    lines, parent = [], None
    for entry in map(json.loads, transcript.read_text().splitlines()):
        if entry["type"] in ("user", "assistant"):
            lines.append(json.dumps(entry | {"parentUuid": parent}, ensure_ascii=False) + "\n")
            parent = entry["uuid"]
    return "".join(lines)


def history(place):
    messages = [
        {"author": message.author.name}
        | {field: value for field in MESSAGE_FIELDS if (value := getattr(message, field))}
        | {"reactions": list(message.reactions)}
        for message in place.history()
    ]
    return {"id": place.id, "name": place.name, "archived": place.archived, "messages": messages}


def save(desk, backup):
    world = {
        "recorded_at": int(time.time()),
        "worktrees": {
            str(tree): desk.git("branch", "--show-current", cwd=tree) for tree in desk.worktrees()
        },
        "files": files(desk),
        "discord": [history(p) for p in (desk.channel, *desk.discord.threads(desk.channel))],
    }
    texts = {
        "router.sql": dump(desk.state / "router.db"),
        "backup.sql": dump(backup),
        "world.json": json.dumps(world, ensure_ascii=False, indent=1) + "\n",
        "shop.fast-export": desk.git("fast-export", "--all") + "\n",
    }
    STATE.mkdir(exist_ok=True)
    for name in texts:
        for placeholder, value in placeholders(desk).items():
            texts[name] = texts[name].replace(value, placeholder)
        (STATE / name).write_text(texts[name])


async def main():
    async with World() as world:
        desk = Desk(world)
        desk.program = export(RELEASE, world.root / "release")
        desk.configure(review={"reviewer": "off"}, backoff={"first": "10m"})
        projects.ignore(desk.project, world.env(), "data/")
        await archive_an_iteration(desk)
        await work_before_the_backup(desk)
        (await desk.shell("backup", backup := world.root / "backup.db")).check_returncode()
        await work_after_the_backup(desk)
        await desk.bot.kill(signal.SIGTERM)
        save(desk, backup)


if __name__ == "__main__":
    asyncio.run(main())
