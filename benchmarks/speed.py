"""The bot beside bare `claude -p`, in turns: `python -m benchmarks.speed [ROUNDS]`."""

import asyncio
import json
import signal
import subprocess
import sys
import time
from collections import defaultdict
from statistics import median

from benchmarks.real_bot import running, shown_at, wait_until_idle
from benchmarks.table import Table, ms
from relay.agents.claude.linger import MOST_IDLE
from tests.rig import CLAUDE

ROUNDS, STARTS = 15, 7
MIB = 1024 * 1024


class Comparison:
    def __init__(self, user):
        self.user, self.samples = user, defaultdict(list)
        self._past = []

    async def round(self, n):
        session = await self._bare("bare", f"bare first {n}.")
        thread = self.user.thread(f"login rebuild {n}")
        self._past.append((session, thread))
        await self._bot("first", thread, f"first {n}.")
        await self._bare("resume", f"bare follow-up {n}.", f"--resume={session}")
        await self._bot("warm", thread, f"warm {n}.")
        await self._bot("chinese", self.user.thread(f"修复支付回调超时 {n}"), f"chinese {n}.")
        if n >= MOST_IDLE:  # newer ones have pushed that thread's process out
            session, thread = self._past[n - MOST_IDLE]
            await self._bare("resume later", f"bare later {n}.", f"--resume={session}")
            await self._bot("cold", thread, f"cold {n}.")

    async def _bare(self, kind, text, *more):
        user, began = self.user, time.monotonic()
        process = await asyncio.create_subprocess_exec(
            *(CLAUDE, "-p", text, "--output-format=json", *more),
            cwd=user.project,
            env=user.world.env(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        output, _ = await process.communicate()
        self.samples[kind].append(user.agent.heard(text).arrived - began)
        await wait_until_idle(user)
        return json.loads(output)["session_id"]

    async def _bot(self, kind, thread, text):
        user, discord = self.user, self.user.discord
        events, calls, began = len(discord.events), len(discord.rest.calls), time.monotonic()
        answer = await user.say(thread, text)
        await wait_until_idle(user)
        request = user.agent.heard(text)
        self.samples[kind].append(request.arrived - began)
        self.samples["sign"].append(discord.events[events].at - began)
        self.samples["answer"].append(shown_at(user, answer) - request.finished)
        if kind in ("warm", "cold"):
            self.samples["calls"].append(len(discord.rest.calls) - calls)


def report(samples):
    table = Table("Measure", "Median", "Bare", "Ratio", "Goal")

    def limit(name, key, most, show=ms):
        value = median(samples[key])
        table.row(name, show(value), "", "", show(most), met=value <= most)

    def ratio(name, key, bare, most):
        ours, theirs = median(samples[key]), median(samples[bare])
        cells = (ms(ours), ms(theirs), f"{ours / theirs:.2f} ×", f"{most} ×")
        table.row(name, *cells, met=ours / theirs <= most)

    limit("Message to first sign of life", "sign", 0.025)
    ratio("Follow-up to the model, session warm", "warm", "resume", 0.25)
    ratio("Follow-up to the model, session cold", "cold", "resume later", 1.15)
    ratio("First request to the model, worktree included", "first", "bare", 1.3)
    ratio("The same, in a thread with a Chinese title", "chinese", "bare", 1.3)
    limit("Model's last byte to the answer on Discord", "answer", 0.03)
    limit("REST calls for a quick follow-up", "calls", 4, "{:g}".format)
    limit("Idle memory, without children", "memory", 80, "{:.1f} MiB".format)
    limit("Start to connected", "start", 1)
    return table.has_miss


async def main(rounds):
    async with running() as user:
        comparison = Comparison(user)
        await user.say(user.thread("warm up"), "so that the probe is fresh")
        for n in range(rounds):
            await comparison.round(n)
        comparison.samples["memory"].append(user.bot.rss() / MIB)
        for _ in range(STARTS):
            await user.bot.restart(signal.SIGTERM)
            comparison.samples["start"].append(user.bot.connected - user.bot.started)
            await wait_until_idle(user)
    return report(comparison.samples)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(max(MOST_IDLE + 1, int(sys.argv[1])) if sys.argv[1:] else ROUNDS)))
