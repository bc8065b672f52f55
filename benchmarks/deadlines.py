"""The deadlines that the manual states, on the real bot: `python -m benchmarks.deadlines`."""

import asyncio
import signal
import sys
import time

from benchmarks.real_bot import running, shown_at
from benchmarks.table import Table
from tests.agent import bash
from tests.rig import HttpError, until

QUOTA = HttpError.of(403, "permission_error", "You have reached your 5-hour usage limit.")
SESSION_IDLE, THREAD_IDLE = 2, 4
TOOL = "613"  # the seconds of a sleep, by which its process is known


async def start_long_tool(user, title):
    user.agent.on("sleep", bash(f"sleep {TOOL}"), "slept")
    user.discord.say(thread := user.thread(title), "sleep")
    await until(lambda: user.children(TOOL))
    return thread


async def stop(user):
    thread, began = await start_long_tool(user, "stop"), time.monotonic()
    await user.say(thread, "stop", "Stopped")
    await until(lambda: not user.children(TOOL))
    return time.monotonic() - began


async def quota(user):
    user.agent.outage, began = QUOTA, time.monotonic()
    told = await user.say(thread := user.thread("quota"), "work", "out of quota")
    user.agent.outage = None
    await user.say(thread, "!retry", "echo: work")
    return shown_at(user, told) - began


async def terminate(user):
    await start_long_tool(user, "terminate")
    began = time.monotonic()
    await user.bot.kill(signal.SIGTERM)
    await until(lambda: not user.bot.orphans())
    assert user.bot.process.returncode == 0
    return time.monotonic() - began


async def lifetimes(user):
    """How late the session's reset and the thread's archiving are."""
    answer = await user.say(thread := user.thread("idle"), "work")
    await until(lambda: thread.archived)
    began, events = shown_at(user, answer), user.discord.events
    reset = next(e for e in events if e.kind == "message" and e.message.id > answer.id)
    archived = next(e for e in events if e.kind == "thread_edit")
    return reset.at - began - SESSION_IDLE, archived.at - began - THREAD_IDLE


async def main():
    table = Table("Deadline", "Took", "Goal")

    def row(name, seconds, most):
        table.row(name, f"{seconds:.2f} s", f"{most} s", met=-0.1 <= seconds <= most)

    async with running(claude={"allowed_tools": ["Bash"]}) as user:
        await user.say(user.thread("warm up"), "so that a process is kept")
        row("A quota error is told", await quota(user), 5)
        row("`stop` is confirmed, and the tool has gone", await stop(user), 5)
        row("SIGTERM in a tool: the bot and its children have gone", await terminate(user), 10)
    limits = {"session_idle": f"{SESSION_IDLE}s", "thread_idle": f"{THREAD_IDLE}s"}
    async with running(lifetimes=limits) as user:
        reset, archived = await lifetimes(user)
        row(f"A session is reset, past its {SESSION_IDLE} s", reset, 1)
        row(f"A thread is archived, past its {THREAD_IDLE} s", archived, 1)
    return table.has_miss


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
