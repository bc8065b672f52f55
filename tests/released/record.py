"""Runs the released bot on the rig, and writes what it stored to `state/` as text.

Run it as `python -m tests.released.record`, in a clone that has the release's commit.
"""

import asyncio
import json
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from tests import projects
from tests.agent import ask, bash
from tests.codex import verdict
from tests.released.placeholders import STATE, placeholders
from tests.rig import HttpError, World, tool_use, until
from tests.user import UserSetup

RELEASE = "d9e99da"
QUOTA = HttpError.of(403, "permission_error", "You have reached your 5-hour usage limit.")
CHECKLIST = "paths: [src/]\nitems:\n  - {id: docs, label: Docs, check: They describe it}\n"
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


async def archive_an_iteration(user):
    user.agent.on("Add a cart", commit("cart.py"), "The cart is added.")
    await user.start(lifetimes={"thread_idle": "2s"})
    thread = user.thread("archived")
    await user.say(thread, "Add a cart", "The cart is added.")
    await until(lambda: thread.archived and not user.worktrees(), 60)
    user.configure(lifetimes={"thread_idle": "3d"})
    await user.bot.restart(signal.SIGTERM)


async def work_before_the_backup(user):
    await user.say(user.channel, "!remember --hard --match 'touch banned' Keep out", "规则已生效")
    await user.say(user.channel, "!memory add Prefer uv to pip.", "记住了")
    user.agent.on("Start a search", commit("search.py"), "The search is started.")
    await user.say(user.thread("live"), "Start a search", "The search is started.")
    await user.say(user.channel, "!search cart", "最近的匹配")  # which fills the search index
    [worktree] = user.worktrees()
    projects.write(worktree, {"draft.txt": "not committed\n", "data/rows.csv": "ignored\n"})


async def use_rules_and_memory(user, thread):
    """These fill the tables and folders that the main job leaves empty."""

    def respond(request):
        if "project's records" in request.system:  # a reflection, which must cite a record
            return "It has a cart. " + re.search(r"\[#\d+\]", request.texts[-1])[0]
        return user.agent(request)

    user.world.model.respond = respond
    await user.say(user.channel, "!memory add --user Answers are read on a phone.", "记住了")
    await user.say(user.channel, "!remember --require pytest --path src/ Test it", "规则已生效")
    await user.say(user.channel, "!directives add 5 Answer in one line", "Answer in one line")
    await user.say(user.channel, "!mental add cart", "It has a cart.")
    await user.say(user.channel, "!reflect Is there a cart?", "reflections/")
    projects.write(user.state, {"checklists/docs.yaml": CHECKLIST})

    correction = tool_use("mcp__hermes__propose_rule", text="Never use npm", match=r"\bnpm\b")
    user.agent.on("Tidy up", bash("touch banned"), correction, bash("make tidy"), "It is tidy.")
    await user.discord.click(card := await user.say(thread, "Tidy up", "🔐"), "总是允许")
    await user.sees(thread, "It is tidy.", card)


async def work_after_the_backup(user):
    def deliver(_):
        [folder] = user.world.home.glob(".local/share/*/*/worktrees/*-merged/features/*-merged")
        projects.write(folder, {"deliverables/notes.txt": "how to log in\n"})
        return bash("git add features && git commit -m 'Add the notes'")

    user.agent.on("Add a login", commit("login.py"), deliver, "The login is added.")
    user.agent.on("<request>", f"```json\n{verdict()}\n```")
    await user.say(merged := user.thread("merged"), "Add a login", "The login is added.")
    await user.say(merged, "完成迭代", "已合并到")
    await user.sees(merged, "观察：未验证")

    await use_rules_and_memory(user, merged)

    user.agent.on("Add a cache", ask("Which cache?"))
    await user.say(user.thread("question"), "Add a cache", "Which cache?")

    def answer_while_discord_fails(_):
        user.discord.rest.fail(1000, 503, f"POST /channels/{unsent.id}/messages")
        return "There are 42 orders."

    await user.say(unsent := user.thread("unsent"), "Hello")
    user.agent.on("Count the orders", answer_while_discord_fails)
    user.discord.say(unsent, "Count the orders")
    await until(lambda: any(call.status == 503 for call in user.discord.rest.calls), 60)

    user.agent.outage = QUOTA
    await user.say(user.thread("parked"), "Write the manual", "额度用完了")
    await user.say(user.thread("schedule"), '!schedule "*/10 * * * *" Check the links', "定时任务")
    await user.sees(user.channel, "P0001")  # the outage's: one run fewer at once
    user.discord.say(user.channel, "!proposals P0001 approve")
    await until(lambda: "INSERT INTO overrides" in dump(user.state / "router.db"), 60)
    await user.say(user.channel, "!overrides", "claude.max_parallel")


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


def files(user):
    """By path, the text of each file that git cannot rebuild. A directory has None."""
    paths = [
        *(p for p in user.state.rglob("*") if not p.name.startswith("router")),
        *user.project.glob(".cc/**/*"),
        *user.project.glob(".git/worktrees/*/hermes-*"),
        user.project / ".git/info/exclude",
        *user.world.home.glob(".local/share/hermes-router/*/*/*"),
    ]
    for tree in user.worktrees():
        paths += tree.glob("features/*")
        paths += [tree / name for name in user.git("ls-files", "--others", cwd=tree).splitlines()]
    found = {path: None if path.is_dir() else path.read_text() for path in paths}
    for path in user.world.home.glob(".claude/projects/*-question/*.jsonl"):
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


def save(user, backup):
    world = {
        "recorded_at": int(time.time()),
        "worktrees": {
            str(tree): user.git("branch", "--show-current", cwd=tree) for tree in user.worktrees()
        },
        "files": files(user),
        "discord": [history(p) for p in (user.channel, *user.discord.threads(user.channel))],
    }
    texts = {
        "router.sql": dump(user.state / "router.db"),
        "backup.sql": dump(backup),
        "world.json": json.dumps(world, ensure_ascii=False, indent=1) + "\n",
        "shop.fast-export": user.git("fast-export", "--all") + "\n",
    }
    STATE.mkdir(exist_ok=True)
    for name in texts:
        for placeholder, value in placeholders(user).items():
            texts[name] = texts[name].replace(value, placeholder)
        (STATE / name).write_text(texts[name])


async def main():
    async with World() as world:
        user = UserSetup(world)
        user.program = export(RELEASE, world.root / "release")
        del user.config["claude"]["sandbox"]  # which the release does not know
        user.configure(backoff={"first": "10m"}, observe={"every": "5s", "propose_after": "1s"})
        projects.ignore(user.project, world.env(), "data/")
        await archive_an_iteration(user)
        await work_before_the_backup(user)
        (await user.shell("backup", backup := world.root / "backup.db")).check_returncode()
        await work_after_the_backup(user)
        await user.bot.kill(signal.SIGTERM)
        save(user, backup)


if __name__ == "__main__":
    asyncio.run(main())
