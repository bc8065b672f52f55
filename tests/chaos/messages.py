"""Sends requests over ten threads while everything fails at random, then counts what went wrong.

The seed fixes the order of requests and faults. The instants at which they land vary with load.
"""

import asyncio
import json
import random
import shutil
import signal
import sys
import time
from collections import Counter
from contextlib import suppress

from tests.chaos.orphans import Orphans
from tests.chaos.sandbox import use_inits_settings
from tests.chaos.witness import Witness
from tests.rig import HttpError, World, until
from tests.user import UserSetup

THREADS, IN_FLIGHT = 10, 8
QUOTA = HttpError.of(403, "permission_error", "You have reached your 5-hour usage limit.")
HELD = "在跑这个任务时崩溃"
MOST_LESSONS = 40  # of each kind: the memory file and the prompt's list of rules are capped
PRESTART_TRIES = 8
SHORTER_WAITS = {
    "status_after": "2s",
    "discord": {"timeout": "4s", "silence": "5s"},
    "backoff": {"first": "1s", "max": "2s"},
}


class Chaos:
    def __init__(self, user, seed, patience):
        self.user, self.discord, self.patience = user, user.discord, patience
        self.random, self.witness = random.Random(seed), Witness(user)
        self.done = Counter()
        self.orphans, self.deaths = Orphans(), []
        self._given_up, self._retried = set(), set()
        self._is_down = False

    async def run(self, requests, kills, report=lambda done: None):
        """Returns, for each kind of harm, the requests or processes that came to it."""
        self.discord.gateway.heartbeat_ms = 1000
        use_inits_settings(self.user)
        await self.user.start(**SHORTER_WAITS)
        self.threads = [self.user.thread(f"work {n}") for n in range(THREADS)]
        plan = [self.request] * requests + [self.kill] * kills + [self.fail_rest] * 2 * kills
        plan += [self.type_only] * kills
        plan += [self.drop_gateway, self.quota] * -(-kills // 2)
        plan += [self.refuse_resume, self.silence] * -(-kills // 3)
        plan += [self.add_memory, self.add_rule] * min(-(-kills // 4), MOST_LESSONS)
        self.random.shuffle(plan)
        async with asyncio.TaskGroup() as self._tasks:
            for step in plan:
                # A generator of its own, so that timing cannot change a later step's choices.
                await step(luck := random.Random(self.random.random()))
                self.done[step.__name__] += 1
                report(self.done)
                await asyncio.sleep(luck.uniform(0, 0.2))
                if luck.random() < 0.4:
                    self._revive()
        await self._finish()
        orphans = await self.orphans.at_end()
        self.done.update(self.orphans.followed, tools_run=self.witness.tools_run().total())
        return self.witness.findings() | {"orphans": orphans, "unplanned exits": self.deaths}

    async def request(self, luck):
        await self._work_off(IN_FLIGHT - 1)
        parts, uses_tool = luck.choice([1, 1, 1, 3]), luck.random() < 0.3
        thread = luck.choice(self.threads)
        if luck.random() < 0.5:  # the request may find its process at any stage of its start
            self.discord.typing(thread)
            await asyncio.sleep(luck.uniform(0, 1.2) ** 3)
        self.witness.ask(thread, parts, uses_tool)

    async def type_only(self, luck):
        self.discord.typing(luck.choice(self.threads))

    async def add_memory(self, luck):
        self._teach(luck, "!memory add Bear in mind")

    async def add_rule(self, luck):
        self._teach(luck, "!remember")

    def _teach(self, luck, command):
        word = luck.randbytes(10).hex()  # unlike any other, or two rules would conflict
        self.witness.lessons.append(word)
        self.discord.say(self.user.channel, f"{command} {word}")

    async def kill(self, luck):
        self._revive()
        if luck.random() < 0.2 and await self._prestart(random.Random(luck.random())):
            self.done["kill_with_an_unused_process"] += 1
        else:
            await self._wait_for_a_cue(luck)
        self._revive()
        before = self.orphans.living()
        await self.user.bot.kill()
        self._is_down = True
        self.witness.death_mark().touch()
        watch = self.orphans.follow(before)
        if luck.random() < 0.5:  # a long absence: no successor clears up, and nonces expire
            await watch
            for message in self.discord.bot_messages(self.user.channel):
                message.nonce = None

    async def _wait_for_a_cue(self, luck):
        """Mostly just after a turn, a tool or a post began. Else anywhere, even in the start-up."""
        cue = luck.choice([None, self._turns, self._tools, self._posts])
        if cue == self._tools and self.witness.with_tool <= self.witness.tools_run().keys():
            cue = self._turns  # no tool is to come
        if cue and self.witness.unanswered():
            before = cue()
            with suppress(TimeoutError):
                await until(lambda: cue() > before, 20)
        await asyncio.sleep(luck.uniform(0, 1.2) ** 3 if cue else luck.uniform(0, 3))

    async def _prestart(self, luck):
        """Type in the idle threads. Returns whether that has started a process, which is unused."""
        busy = {self.witness.asked[number][0] for number in self.witness.unanswered()}
        idle = [thread for thread in self.witness.sessions if thread not in busy]
        folders = tuple(thread.name.replace(" ", "-") for thread in idle)
        before = self.orphans.working_in(folders, "claude")
        for _ in range(PRESTART_TRIES if idle else 0):  # a bot that is starting hears no typing
            self.discord.typing(luck.choice(idle))
            await asyncio.sleep(1)
            if self.orphans.working_in(folders, "claude") - before:
                return True
        return False

    async def fail_rest(self, luck):
        rest, times = self.discord.rest, luck.randint(1, 2)
        status, applied = luck.choice([0, 0, 429, 500, 502, 503, None]), luck.random() < 0.6

        def fail(match):
            if status is None:
                rest.hang(1, match, applied)
            else:
                rest.fail(times, status, match, applied and status != 429)

        if luck.random() < 0.5:
            self.witness.traps.append(lambda thread: fail(f"POST /channels/{thread.id}/messages"))
        else:
            fail(luck.choice(["POST .*/messages", "GET ", ""]))

    async def drop_gateway(self, luck):
        self._for_a_while(luck, self.discord.gateway, "offline", True)
        await self.discord.gateway.drop()

    async def refuse_resume(self, luck):
        self._for_a_while(luck, self.discord.gateway, "refuse_resume", True)
        await self.discord.gateway.drop()

    async def silence(self, luck):
        self.discord.gateway.silence(deaf=luck.random() < 0.5)

    async def quota(self, luck):
        self._for_a_while(luck, self.witness.agent, "outage", QUOTA)

    def _for_a_while(self, luck, owner, switch, value):
        async def end(seconds):
            await asyncio.sleep(seconds)
            setattr(owner, switch, None)

        setattr(owner, switch, value)
        self._tasks.create_task(end(luck.uniform(0.5, 4)))

    def _turns(self):
        return self.witness.turns

    def _tools(self):
        return self.witness.tools_run().total()

    def _posts(self):
        return sum(event.kind == "message" for event in self.discord.events)

    def _revive(self):
        bot = self.user.bot
        if not bot.running:
            if not self._is_down:
                self.deaths.append(bot.process.returncode)
            self._is_down = False
            bot.launch()

    async def _work_off(self, most):
        """Until no more than `most` are unanswered, or none has been answered for too long."""
        waiting, since = None, 0
        while len(now := self.witness.unanswered() - self._given_up) > most:
            if now != waiting:
                waiting, since = now, time.monotonic()
            elif time.monotonic() - since > self.patience:
                self._given_up |= now
            self._revive()
            self._retry_held()
            await asyncio.sleep(0.2)

    def _retry_held(self):
        """A task that met three crashes in a row waits for the user, by design."""
        for message in self.discord.bot_messages(self.user.channel):
            if HELD in message.content and message not in self._retried:
                self._retried.add(message)
                self.done["retry_by_user"] += 1
                self.discord.say(message.channel, "!retry")

    async def _finish(self):
        await self._work_off(0)
        self._revive()
        # Its reply comes behind any repeat that was still to be posted.
        for place in (*self.threads, self.user.channel):
            with suppress(TimeoutError):
                asked = self.discord.say(place, "帮助")
                await self.user.sees(place, "常用", asked, self.patience)
        await self.user.bot.kill(signal.SIGTERM)


async def run(arguments):
    """Returns what was done, and the cases of each kind of harm."""

    def report(done):
        print(f"\r{done['request']} requests, {done['kill']} kills", end="", file=sys.stderr)

    async with World() as world:
        chaos = Chaos(user := UserSetup(world), arguments.seed, arguments.patience)
        harm = await chaos.run(arguments.requests, arguments.kills, report)
        if arguments.log:
            arguments.log.write(f"{user.log()}{user.transcript()}\n")
        if arguments.keep:
            _keep(chaos, arguments.keep)
    return chaos.done, harm


def _keep(chaos, folder):
    """Save the requests that had wrong instructions, and Claude Code's transcripts."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "requests.json").write_text(json.dumps(chaos.witness.evidence, indent=1))
    for transcript in chaos.user.world.root.glob("**/projects/*/*.jsonl"):
        shutil.copy(transcript, folder)
