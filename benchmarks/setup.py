"""A new iteration with a 20 s `setup`, beside bare `claude -p` with the same sandbox settings."""

import asyncio
import sys
import time
from statistics import median

from benchmarks.bare_cli import BareSession
from benchmarks.real_bot import running, wait_until_idle
from benchmarks.table import Table, ms
from tests.agent import bash

ROUNDS, SETUP_SECONDS, MOST_RATIO = 9, 20, 2
SETUP = f"sleep {SETUP_SECONDS} && echo installed > ready"


async def through_the_bot(user, text):
    """Seconds until the first request of a new iteration reaches the model."""
    thread, began = user.thread(text), time.monotonic()
    await user.say(thread, text)
    await wait_until_idle(user)
    return user.agent.heard(text).arrived - began


async def first_command(user):
    """Seconds until a new iteration's first command has answered, and what it found."""
    user.agent.on("run it", bash("cat ready"), lambda request: f"found: {request.tool_results[0]}")
    began = time.monotonic()
    answer = await user.say(user.thread("first command"), "run it", "found:")
    return time.monotonic() - began, answer.content


async def main(rounds):
    async with running(claude={"sandbox": "auto"}, projects={"shop": {"setup": SETUP}}) as user:
        await through_the_bot(user, "warm up")
        samples = [
            (await through_the_bot(user, f"first {n}."), await BareSession(user).say(f"bare {n}."))
            for n in range(rounds)
        ]
        waited, found = await first_command(user)
    ours, theirs = map(median, zip(*samples, strict=True))
    table = Table("Measure", "Median", "Bare", "Ratio", "Goal")
    cells = (ms(ours), ms(theirs), f"{ours / theirs:.2f} ×", f"{MOST_RATIO} ×")
    table.row("First request to the model", *cells, met=ours / theirs < MOST_RATIO)
    cells = (f"{waited:.1f} s", "", "", "after `setup`")
    table.row("Answer to a first command, once", *cells, met="installed" in found)
    return table.has_miss


if __name__ == "__main__":
    sys.exit(asyncio.run(main(max(1, int(sys.argv[1])) if sys.argv[1:] else ROUNDS)))
