"""A burst over many threads, then a catch-up among them: `python -m benchmarks.traffic`."""

import asyncio
import re
import signal
import sys
import time

from benchmarks.real_bot import running, wait_until_idle
from benchmarks.table import Table
from tests.rig import Reply, until

THREADS, MESSAGES, CHANGED = 50, 200, 3
PER_SECOND = 50  # Discord's limit on all of a bot's requests, which the rig does not enforce
OLD = 600  # seconds, and so well before the minute by which a catch-up overlaps


async def burst(table):
    async with running(rate_limit=True) as user:
        discord = user.discord
        user.agent.on("burst", Reply([], delay=600))
        threads = [user.thread(f"work {n}") for n in range(THREADS)]
        await wait_until_idle(user)
        began = time.monotonic()
        sent = {discord.say(threads[n % THREADS], f"burst {n}") for n in range(MESSAGES)}
        await until(lambda: sent <= {e.message for e in discord.events if e.kind == "react"}, 120)
        took = max(e.at for e in discord.events if e.kind == "react") - began
        refused = sum(call.status == 429 for call in discord.rest.calls)
    most, name = MESSAGES / PER_SECOND, f"{MESSAGES} messages over {THREADS} new threads"
    table.row(f"{name}, all acknowledged", f"{took:.2f} s", f"{most:g} s", met=took <= most)
    table.row("Requests refused with 429 meanwhile", refused, 0, met=not refused)


async def catch_up(table):
    async with running() as user:
        discord = user.discord
        threads = [user.thread(f"work {n}") for n in range(THREADS)]
        await user.bot.kill(signal.SIGTERM)
        for thread in threads:
            discord.say(thread, "long ago", age=OLD)
        asked = {thread: discord.say(thread, "help") for thread in threads[:CHANGED]}
        before = len(discord.rest.calls)
        await user.bot.start()
        for thread, message in asked.items():
            await user.sees(thread, "", message)
        paths = " ".join(call.path for call in discord.rest.calls[before:])
        read = set(map(int, re.findall(r"/channels/(\d+)", paths))) & {t.id for t in threads}
    name = f"Threads asked about at a catch-up, when {CHANGED} of {THREADS} changed"
    table.row(name, len(read), CHANGED, met=len(read) == CHANGED)


async def main():
    table = Table("Measure", "Figure", "Goal")
    await burst(table)
    await catch_up(table)
    return table.has_miss


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
