"""Sends requests over ten threads while everything fails at random, then counts what went wrong.

The seed fixes the order of requests and faults. The instants at which they land vary with load.
"""

import asyncio
import random
import re
import signal
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress

import psutil

from tests.agent import Agent, bash
from tests.rig import HttpError, World, until
from tests.user import UserSetup

THREADS, IN_FLIGHT = 10, 8
REQUEST = re.compile(r"request (\d+)\.")
ANSWER = re.compile(r"answer (\d+) part (\d)\.")
QUOTA = HttpError.of(403, "permission_error", "You have reached your 5-hour usage limit.")
HELD = "在跑这个任务时崩溃"
ORPHAN_GRACE = 20  # seconds
SETTINGS = {
    "status_after": "2s",
    "discord": {"timeout": "4s", "silence": "5s"},
    "backoff": {"first": "1s", "max": "2s"},
    "claude": {"allowed_tools": ["Bash"]},
}


class Witness:
    """What the user asked, beside what the model was shown and what stands in Discord."""

    def __init__(self, user):
        self.user, self.agent = user, Agent()
        self.asked = {}  # by number: the thread, and how many parts the answer has
        self.sessions = {}  # by thread: the requests in the last history that the model saw
        self.twice, self.disordered = set(), set()
        self.turns = 0
        self.traps = []  # each is called with the thread of an answer that is about to be posted
        self.tool_log = user.world.root / "tools"
        self.tool_log.touch()
        user.world.model.respond = self.respond

    def ask(self, thread, parts, uses_tool):
        number = len(self.asked)
        self.asked[number] = thread, parts
        filler = "\n" + "words " * 200 if parts > 1 else ""
        answer = "\n\n".join(f"answer {number} part {part}.{filler}" for part in range(parts))

        def tool(_):
            # A tool that outlives its bot hangs, so that it cannot hide by ending.
            hang = f"kill -0 {self.user.bot.process.pid} || sleep 600"
            return bash(f"echo {number} >> {self.tool_log}; sleep 1; {hang}")

        def finish(_):
            if self.traps:
                self.traps.pop()(thread)
            return answer

        self.agent.on(f"request {number}.", *[tool] * uses_tool, finish)
        self.user.discord.say(thread, f"request {number}.")

    def respond(self, request):
        history = [int(n) for text in request.history for n in REQUEST.findall(text)]
        if request.tools and history:
            self.turns += 1
            self.twice |= {n for n, count in Counter(history).items() if count > 1}
            self.disordered |= _overtaken(history)
            self.sessions[self.asked[history[-1]][0]] = history
        for record in (self.user.world.model.requests, self.agent.turns, self.agent.probes):
            record.clear()  # a long run's would fill the memory
        return self.agent(request)

    def answers(self):
        """By thread, each part of an answer that stands there."""
        found = defaultdict(list)
        for message in self.user.discord.bot_messages(self.user.channel):
            found[message.channel] += [(int(n), int(p)) for n, p in ANSWER.findall(message.content)]
        return found

    def unanswered(self):
        shown = {thread: set(parts) for thread, parts in self.answers().items()}
        return {
            number
            for number, (thread, parts) in self.asked.items()
            if any((number, part) not in shown.get(thread, ()) for part in range(parts))
        }

    def findings(self):
        answers = self.answers().values()
        copies = Counter(part for parts in answers for part in parts)
        tools = Counter(map(int, self.tool_log.read_text().split()))
        return {
            "requests lost": {
                n for n, (thread, _) in self.asked.items() if n not in self.sessions.get(thread, ())
            },
            "standing twice in a session": self.twice,
            "out of order": self.disordered
            | {n for parts in answers for n, _ in _overtaken(parts)},
            "answers lost": self.unanswered(),
            "answers doubled": {n for (n, _), count in copies.items() if count > 1},
            "tools repeated": {n for n, count in tools.items() if count > 1},
        }


def _overtaken(sequence):
    firsts = list(dict.fromkeys(sequence))
    return {item for index, item in enumerate(firsts) if item < max(firsts[: index + 1])}


class Chaos:
    def __init__(self, user, seed, patience):
        self.user, self.discord, self.patience = user, user.discord, patience
        self.random, self.witness = random.Random(seed), Witness(user)
        self.done = Counter()
        self.orphans, self.deaths = set(), []
        self._given_up, self._retried = set(), set()
        self._is_down = False

    async def run(self, requests, kills, report=lambda done: None):
        """Returns, for each kind of harm, the requests or processes that came to it."""
        self.discord.gateway.heartbeat_ms = 1000
        spared = set(psutil.Process().children(recursive=True))
        await self.user.start(**SETTINGS)
        self.threads = [self.user.thread(f"work {n}") for n in range(THREADS)]
        plan = [self.request] * requests + [self.kill] * kills + [self.fail_rest] * 2 * kills
        plan += [self.drop_gateway, self.quota] * -(-kills // 2)
        plan += [self.refuse_resume, self.silence] * -(-kills // 3)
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
        await self._finish(spared)
        return self.witness.findings() | {"orphans": self.orphans, "unplanned exits": self.deaths}

    async def request(self, luck):
        await self._work_off(IN_FLIGHT - 1)
        parts, uses_tool = luck.choice([1, 1, 1, 3]), luck.random() < 0.3
        self.witness.ask(luck.choice(self.threads), parts, uses_tool)

    async def kill(self, luck):
        """Mostly just after a turn or a post began. Otherwise anywhere, even in the start-up."""
        self._revive()
        cue = luck.choice([None, self._turns, self._turns, self._posts])
        if cue and self.witness.unanswered():
            before = cue()
            with suppress(TimeoutError):
                await until(lambda: cue() > before, 20)
        await asyncio.sleep(luck.uniform(0, 1.2) ** 3 if cue else luck.uniform(0, 3))
        self._revive()
        await self.user.bot.kill()
        self._is_down = True
        watch = self._tasks.create_task(self._watch(self.user.bot.orphans()))
        if luck.random() < 0.5:  # a long absence: no successor clears up, and nonces expire
            await watch
            for message in self.discord.bot_messages(self.user.channel):
                message.nonce = None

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

    def _posts(self):
        return sum(event.kind == "message" for event in self.discord.events)

    def _revive(self):
        bot = self.user.bot
        if not bot.running:
            if not self._is_down:
                self.deaths.append(bot.process.returncode)
            self._is_down = False
            bot.launch()

    async def _watch(self, left):
        def alive():
            return set(left) & set(self.user.bot.orphans())

        with suppress(TimeoutError):
            await until(lambda: not alive(), ORPHAN_GRACE)
        self.orphans |= {process.pid for process in alive()}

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

    async def _finish(self, spared):
        await self._work_off(0)
        self._revive()
        for thread in self.threads:  # its reply comes behind any repeat that was still to be posted
            with suppress(TimeoutError):
                asked = self.discord.say(thread, "帮助")
                await self.user.sees(thread, "常用", asked, self.patience)
        await self.user.bot.kill(signal.SIGTERM)
        # On Linux this also finds what was forked too late to be listed at a kill.
        for process in set(psutil.Process().children(recursive=True)) - spared:
            with suppress(psutil.NoSuchProcess):
                if process.status() != psutil.STATUS_ZOMBIE:
                    self.orphans.add(process.pid)


async def run(arguments):
    """Returns what was done, and the cases of each kind of harm."""

    def report(done):
        print(f"\r{done['request']} requests, {done['kill']} kills", end="", file=sys.stderr)

    async with World() as world:
        chaos = Chaos(user := UserSetup(world), arguments.seed, arguments.patience)
        harm = await chaos.run(arguments.requests, arguments.kills, report)
        if arguments.log:
            arguments.log.write(user.log())
    return chaos.done, harm
