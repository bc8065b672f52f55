"""The deadlines that the manual states, on the real bot: `python -m benchmarks.deadlines`."""

import asyncio
import signal
import sys
import time

from benchmarks.real import running, shown_at
from benchmarks.table import Table
from tests.agent import bash
from tests.rig import HttpError, until

QUOTA = HttpError.of(403, "permission_error", "You have reached your 5-hour usage limit.")
SESSION_IDLE, THREAD_IDLE = 2, 4
TOOL = "613"  # the seconds of a sleep, by which its process is known


async def in_a_tool(desk, title):
    desk.agent.on("sleep", bash(f"sleep {TOOL}"), "slept")
    desk.discord.say(thread := desk.thread(title), "sleep")
    await until(lambda: desk.children(TOOL))
    return thread


async def stop(desk):
    thread, began = await in_a_tool(desk, "stop"), time.monotonic()
    await desk.say(thread, "stop", "Stopped")
    await until(lambda: not desk.children(TOOL))
    return time.monotonic() - began


async def quota(desk):
    desk.agent.outage, began = QUOTA, time.monotonic()
    told = await desk.say(thread := desk.thread("quota"), "work", "out of quota")
    desk.agent.outage = None
    await desk.say(thread, "!retry", "echo: work")
    return shown_at(desk, told) - began


async def terminate(desk):
    await in_a_tool(desk, "terminate")
    began = time.monotonic()
    await desk.bot.kill(signal.SIGTERM)
    await until(lambda: not desk.bot.orphans())
    assert desk.bot.process.returncode == 0
    return time.monotonic() - began


async def lifetimes(desk):
    """How late the session's reset and the thread's archiving are."""
    answer = await desk.say(thread := desk.thread("idle"), "work")
    await until(lambda: thread.archived)
    began, events = shown_at(desk, answer), desk.discord.events
    reset = next(e for e in events if e.kind == "message" and e.message.id > answer.id)
    archived = next(e for e in events if e.kind == "thread_edit")
    return reset.at - began - SESSION_IDLE, archived.at - began - THREAD_IDLE


async def main():
    table = Table("Deadline", "Took", "Goal")

    def row(name, seconds, most):
        table.row(name, f"{seconds:.2f} s", f"{most} s", met=-0.1 <= seconds <= most)

    async with running(claude={"allowed_tools": ["Bash"]}) as desk:
        await desk.say(desk.thread("warm up"), "so that a process is kept")
        row("A quota error is told", await quota(desk), 5)
        row("`stop` is confirmed, and the tool has gone", await stop(desk), 5)
        row("SIGTERM in a tool: the bot and its children have gone", await terminate(desk), 10)
    limits = {"session_idle": f"{SESSION_IDLE}s", "thread_idle": f"{THREAD_IDLE}s"}
    async with running(lifetimes=limits) as desk:
        reset, archived = await lifetimes(desk)
        row(f"A session is reset, past its {SESSION_IDLE} s", reset, 1)
        row(f"A thread is archived, past its {THREAD_IDLE} s", archived, 1)
    return table.has_miss


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
