"""Compares what the user asked with what the model was shown and what stands in Discord."""

import json
import re
from collections import Counter, defaultdict
from itertools import count

from tests.agent import Agent, bash
from tests.chaos.sandbox import SandboxWatch

REQUEST = re.compile(r"request (\d+)\.")
ANSWER = re.compile(r"answer (\d+) part (\d)\.")
TOOL_LOG = "tools.log"  # in each worktree, since a sandboxed command can write nowhere else


class Witness:
    def __init__(self, user):
        self.user, self.agent, self.sandbox = user, Agent(), SandboxWatch(user)
        self.asked = {}  # by number: the thread, and how many parts the answer has
        self.sessions = {}  # by thread: the requests in the last history that the model saw
        self.twice, self.disordered = set(), set()
        self.untaught, self.taught_twice, self.uncached = set(), set(), set()
        self._latest = {}  # by session: its latest request
        self.evidence = []  # each request with wrong instructions, after the one before it
        self.lessons = []  # a word of each memory and rule that the user has added
        self._due = {}  # by request: the lessons that were stored when it was sent
        self.turns, self.with_tool = 0, set()
        self.traps = []  # each is called with the thread of an answer that is about to be posted
        user.world.model.respond = self.respond

    def ask(self, thread, parts, uses_tool):
        number = len(self.asked)
        self.asked[number] = thread, parts
        self._due[number] = list(+self._stored_lessons())
        if uses_tool:
            self.with_tool.add(number)
        filler = "\n" + "words " * 200 if parts > 1 else ""
        answer = "\n\n".join(f"answer {number} part {part}.{filler}" for part in range(parts))

        def tool(_):
            # A tool that outlives its bot hangs, so that it cannot hide by ending.
            hang = f"[ ! -e {self.death_mark()} ] || sleep 600"
            command = f"echo {number} >> {TOOL_LOG}; sleep 1; {hang}"
            return bash(self.sandbox.marked(number, command))

        def finish(_):
            if self.traps:
                self.traps.pop()(thread)
            return answer

        self.agent.on(f"request {number}.", *[tool] * uses_tool, finish)
        self.user.discord.say(thread, f"request {number}.")

    def death_mark(self):
        """A file that is made when this bot is killed. A sandbox hides its process."""
        return self.user.world.root / f"killed-{self.user.bot.started}"

    def respond(self, request):
        history = [int(n) for text in request.history for n in REQUEST.findall(text)]
        if request.tools and history:
            self.turns += 1
            self.twice |= {n for n, times in Counter(history).items() if times > 1}
            self.disordered |= _overtaken(history)
            self.sessions[self.asked[history[-1]][0]] = history
            self._check_instructions(request, history[-1])
        for record in (self.user.world.model.requests, self.agent.turns, self.agent.probes):
            record.clear()  # a long run's would fill the memory
        return self.agent(request)

    def _check_instructions(self, request, number):
        session = json.loads(request.body["metadata"]["user_id"])["session_id"]
        before, self._latest[session] = self._latest.get(session, request), request
        texts = [request.system, *request.history]
        told = {word: sum(word in text for text in texts) for word in self.lessons}
        if is_untaught := not all(told[word] for word in self._due[number]):
            self.untaught.add(number)
        twice = {word for word, times in told.items() if times > 1}
        self.taught_twice |= twice
        if (earlier := _beginning(before)) != (prompt := _beginning(request)):
            at = next(n for n in count() if earlier[n : n + 1] != prompt[n : n + 1])
            self.uncached.add(f"{number}: {earlier[at:][:80]!r} became {prompt[at:][:80]!r}")
        if is_untaught or twice or earlier != prompt:
            self.evidence.append({"number": number, "before": before.body, "sent": request.body})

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

    def tools_run(self):
        """By request, how often its tool began."""
        logs = filter(lambda log: log.exists(), (t / TOOL_LOG for t in self.user.worktrees()))
        return Counter(int(number) for log in logs for number in log.read_text().split())

    def findings(self):
        answers = self.answers().values()
        copies = Counter(part for parts in answers for part in parts)
        return {
            "requests lost": {
                n for n, (thread, _) in self.asked.items() if n not in self.sessions.get(thread, ())
            },
            "standing twice in a session": self.twice,
            "out of order": self.disordered
            | {n for parts in answers for n, _ in _overtaken(parts)},
            "answers lost": self.unanswered(),
            "answers doubled": {n for (n, _), times in copies.items() if times > 1},
            "tools repeated": {n for n, times in self.tools_run().items() if times > 1},
            "lessons lost or doubled": {w for w, n in self._stored_lessons().items() if n != 1},
            "requests without a lesson": self.untaught,
            "lessons told twice": self.taught_twice,
            "prompts changed in a session": self.uncached,
            **self.sandbox.findings(),
        }

    def _stored_lessons(self):
        """By lesson, how many memory entries and rule files hold it."""
        state = self.user.state
        texts = [file.read_text() for file in state.glob("rules/*/*.md")]
        texts += [e for f in state.glob("memories/MEMORY.md") for e in f.read_text().split("§")]
        return Counter({word: sum(word in text for text in texts) for word in self.lessons})


def _beginning(request):
    return f"{request.system}\n{json.dumps(request.body['tools'])}"


def _overtaken(sequence):
    firsts = list(dict.fromkeys(sequence))
    return {item for index, item in enumerate(firsts) if item < max(firsts[: index + 1])}
