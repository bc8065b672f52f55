"""The bot beside bare `claude -p`, both with the sandbox: `python -m benchmarks.speed [ROUNDS]`."""

import asyncio
import signal
import sys
import time
from collections import defaultdict
from contextlib import suppress
from statistics import median

import psutil

from benchmarks.bare_cli import BareSession
from benchmarks.real_bot import running, shown_at, wait_until_idle
from benchmarks.table import Table, ms
from relay.agents.claude.linger import MOST_IDLE
from relay.secrets.env_files import SETTLED
from tests.agent import ask, question

ROUNDS, STARTS = 7, 7
TYPING_SECONDS = 2
FILES, FILES_IN_FOLDER = 20_000, 10
MIB = 1024 * 1024


class Conversation:
    """A thread. After each of its messages, the bare CLI gets one in a session of its own."""

    def __init__(self, user, samples, thread):
        self._user, self._samples, self._thread = user, samples, thread
        self._bare = None

    async def say(self, kind):
        user, discord, text = self._user, self._user.discord, self._new_text(kind)
        events, calls, began = len(discord.events), len(discord.rest.calls), time.monotonic()
        await self._compare(kind, text, began, await user.say(self._thread, text))
        self._samples["sign"].append(discord.events[events].at - began)
        if kind in ("warm", "cold"):
            self._samples["calls"].append(len(discord.rest.calls) - calls)

    async def say_when_cold(self, kind, *, typing=0):
        if self._has_process():
            sys.exit("A session that should be cold still has its process.")
        if typing:
            self._user.discord.typing(self._thread)
            await asyncio.sleep(typing)
        await self.say(kind)

    async def answer_by_button(self):
        user, request, label = self._user, self._new_text("ask"), self._new_text("choice")
        user.agent.on(request, ask(question(f"Which, for {request}", (label, "Neither"))))
        card = await user.say(self._thread, request, f"Which, for {request}")
        await wait_until_idle(user)
        began = time.monotonic()
        await user.discord.click(card, label)
        answer = await user.sees(self._thread, f"echo: {label}", card)
        await self._compare("question", label, began, answer)

    async def _compare(self, kind, text, began, answer):
        await wait_until_idle(self._user)
        request = self._user.agent.heard(text)
        self._samples[kind].append(request.arrived - began)
        self._samples["answer"].append(shown_at(self._user, answer) - request.finished)
        self._bare = self._bare or BareSession(self._user)
        self._samples[f"bare {kind}"].append(await self._bare.say(f"bare {text}"))

    def _new_text(self, kind):
        return f"{kind} {len(self._user.agent.turns)}."

    def _has_process(self):
        for process in self._user.children("--settings"):
            with suppress(psutil.Error):
                if process.cwd() == self._bare.directory:
                    return True
        return False


async def small_project(user, samples, rounds):
    """Each round's new threads push the processes of the round before it out of the warm pool."""
    earlier = [Conversation(user, samples, user.thread(f"warm up {n}")) for n in range(MOST_IDLE)]
    for conversation in earlier:  # this also makes the provider's probe fresh
        await conversation.say("opening")
    samples.clear()
    for n in range(rounds):
        english = Conversation(user, samples, user.thread(f"login rebuild {n}"))
        await english.say("first")
        await english.say("warm")
        await english.answer_by_button()
        chinese = Conversation(user, samples, user.thread(f"修复支付回调超时 {n}"))
        await chinese.say("chinese")
        await earlier[0].say_when_cold("cold")
        await earlier[1].say_when_cold("typed", typing=TYPING_SECONDS)
        earlier = [english, chinese]


async def large_project(user, samples, rounds):
    project = user.add_project("large")
    for n in range(FILES):
        folder = project / f"package{n // 400}/module{n // FILES_IN_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{n}.py").write_text(f"VALUE = {n}\n")
    await asyncio.to_thread(user.commit, "Add the files", cwd=project)
    channel = user.discord.add_channel("large")
    await user.say(channel, "绑定项目 large", "📌")
    conversation = Conversation(user, samples, user.discord.open_thread(channel, "large"))
    await conversation.say("opening")
    await asyncio.sleep(SETTLED)  # as a user reads the answer, the new worktree's files age
    for _ in range(rounds):
        await conversation.say("large")


def report(samples):
    table = Table("Measure", "Median", "Bare", "Ratio", "Goal")

    def limit(name, key, most, show=ms):
        value = median(samples[key])
        table.row(name, show(value), "", "", show(most), met=value <= most)

    def ratio(name, key, most=None):
        ours, theirs = median(samples[key]), median(samples[f"bare {key}"])
        cells = (ms(ours), ms(theirs), f"{ours / theirs:.2f} ×", f"{most} ×" if most else "none")
        table.row(name, *cells, met=ours / theirs <= most if most else None)

    limit("Message to first sign of life", "sign", 0.025)
    ratio("Follow-up to the model, session warm", "warm", 0.25)
    ratio(f"The same, in a repository of {FILES:,} files", "large", 0.25)
    ratio(f"Follow-up, session cold, after {TYPING_SECONDS} s of typing", "typed", 0.5)
    ratio("The same, with no typing", "cold")
    ratio("A question answered by button, within `linger`", "question", 0.5)
    ratio("First request to the model, worktree included", "first", 1.3)
    ratio("The same, in a thread with a Chinese title", "chinese", 1.3)
    limit("Model's last byte to the answer on Discord", "answer", 0.03)
    limit("REST calls for a quick follow-up", "calls", 4, "{:g}".format)
    limit("Idle memory, without children", "memory", 80, "{:.1f} MiB".format)
    limit("Start to connected", "start", 1)
    return table.has_miss


async def main(rounds):
    samples = defaultdict(list)
    async with running(claude={"sandbox": "auto"}) as user:
        await small_project(user, samples, rounds)
        samples["memory"].append(user.bot.rss() / MIB)
        for _ in range(STARTS):
            await user.bot.restart(signal.SIGTERM)
            samples["start"].append(user.bot.connected - user.bot.started)
            await wait_until_idle(user)
        await large_project(user, samples, rounds)
    return report(samples)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(max(1, int(sys.argv[1])) if sys.argv[1:] else ROUNDS)))
