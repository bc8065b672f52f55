"""Whatever happens in whatever order, no request is lost, doubled or overtaken."""

import asyncio
import itertools
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from relay import runs
from router.execution.providers.breaker import QUIET_RETRY_DELAYS
from router.model.notices import (
    Answer,
    ApprovalAsked,
    Held,
    Parked,
    Progress,
    QuestionAsked,
    Summary,
    TaskFailed,
)
from router.model.records import MOVES
from tests.router.harness import COMMAND, DAY, HOUR, QUOTA, RouterHarness, asking

SLOTS = 2
FAULTS = [QUOTA, *(runs.ProviderDown(trouble, "") for trouble in runs.OutageKind)]
STEPS = [
    asking("Which?"),
    runs.ApprovalWanted("call", COMMAND),
    runs.Answered("done"),
    runs.ToolFinished(""),
    runs.Failed("stalled"),
    runs.Failed("error"),
    runs.SessionLost(""),
    runs.CannotRun("refused", ""),
    *FAULTS[1:3],
]
THREADS = st.integers(0, 2)


class Lifecycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.directory, self.loop = tempfile.TemporaryDirectory(), asyncio.Runner()
        self.harness, self.do = RouterHarness(Path(self.directory.name)), self.loop.run
        self.harness.settings["claude"] = {"max_parallel": SLOTS}
        self.host, self.requests = self.harness.host, 0
        self.host.keep_runs_open()
        self.threads = [self.harness.thread(title) for title in "abc"]
        self.do(self.harness.start())
        self.do(self.harness.channel.say("bind project shop"))
        for step in STEPS[:2]:
            self.host.next_run(step)
        for n in (0, 1, 2, 0, 2):
            self.request(n)

    def cards(self):
        for thread in self.threads:
            yield from ((thread, q) for q in thread.all(QuestionAsked) if q.answer is None)
            yield from ((thread, q) for q in thread.all(ApprovalAsked) if q.verdict is None)

    def tasks(self):
        return self.do(self.harness.rows("SELECT place, state FROM tasks ORDER BY id"))

    @rule(n=THREADS)
    def request(self, n):
        self.requests += 1
        self.do(self.threads[n].say(f"!send {self.requests}"))

    @precondition(lambda self: self.host.alive)
    @rule(steps=st.lists(st.sampled_from(STEPS), min_size=1, max_size=3), n=THREADS)
    def runs_go_on(self, steps, n):
        for step in steps:
            if alive := self.host.alive:
                self.do(self.harness.continue_run(step, run=alive[n % len(alive)]))

    @precondition(lambda self: any(self.cards()))
    @rule(text=st.sampled_from(["ok", "no", None]))
    def answer(self, text):
        thread, card = next(self.cards())
        if text:
            self.do(thread.say(text))
        elif isinstance(card, QuestionAsked):
            self.do(thread.choose(card, 0))
        else:
            self.do(thread.press(card.actions[0]))

    @rule(n=THREADS, text=st.sampled_from(["!retry", "stop", "new session", "!queue 1"]))
    def command(self, n, text):
        self.do(self.threads[n].say(text))

    @rule(fault=st.none() | st.sampled_from(FAULTS))
    def weather(self, fault):
        self.host.outages["claude"] = fault

    @rule(crash=st.booleans())
    def restart(self, crash):
        self.do(self.harness.restart(crash=crash))

    @rule(seconds=st.sampled_from([5, HOUR, 8 * DAY]))
    def time_passes(self, seconds):
        self.do(self.harness.skip(seconds))

    @invariant()
    def moves_are_legal_and_unbroken(self):
        sql = "SELECT task, json_extract(data, '$.was'), json_extract(data, '$.state') FROM events"
        states = {}
        for task, was, state in self.do(
            self.harness.rows(f"{sql} WHERE kind = 'task' ORDER BY id")
        ):
            assert was == states.get(task, "queued") and state in MOVES[was]
            states[task] = state

    @invariant()
    def a_lane_has_one_process_and_takes_its_requests_in_order(self):
        assert max(Counter(run.spec.cwd for run in self.host.alive).values(), default=0) <= 1
        for cwd in {run.spec.cwd for run in self.host.runs}:
            texts = [run.spec.prompt.text for run in self.host.runs if run.spec.cwd == cwd]
            numbers = [int(text) for text in texts if text.isdigit()]
            assert numbers == sorted(numbers)

    @invariant()
    def a_session_is_given_each_prompt_as_new_only_once(self):
        given = [(run.session, run.spec.prompt.id) for run in self.host.runs]
        for n, run in enumerate(self.host.runs):
            assert run.spec.maybe_sent or given[n] not in given[:n]

    @invariant()
    def every_request_has_ended_or_is_visibly_waiting(self):
        tasks = self.tasks()
        running = sum(state == "running" for _, state in tasks)
        assert len(tasks) == self.requests and running <= min(SLOTS, len(self.host.alive))
        for thread in self.threads:
            states = [state for place, state in tasks if place == thread.id]
            assert len(thread.all(Answer)) == states.count("done")
            assert len(thread.all(TaskFailed)) == states.count("failed")
            front, *behind = [state for state in states if MOVES[state]] or [None]
            assert set(behind) <= {"queued"}
            assert (front == "waiting") == any(t is thread for t, _ in self.cards())
            assert front != "queued" or running
            assert front != "held" or thread.all(Held)
            assert front != "parked" or thread.all(Parked) or self.wakes_in_seconds(thread)

    def wakes_in_seconds(self, thread):
        sql = "SELECT 1 FROM tasks WHERE place = ? AND state = 'parked' AND wake_at <= ?"
        return self.do(
            self.harness.rows(sql, thread.id, self.harness.clock.now() + max(QUIET_RETRY_DELAYS))
        )

    def all_ends_once_all_is_fixed(self):
        self.weather(None)
        self.host.unscripted = lambda _: [runs.Answered("done")]
        self.restart(crash=False)
        while any(self.cards()):
            self.answer("ok")
        for thread in self.threads:
            self.do(thread.say("!retry"))
        self.time_passes(HOUR)
        assert not [state for _, state in self.tasks() if MOVES[state]]
        statuses = itertools.chain(*(thread.all(Progress) for thread in self.threads))
        assert all(isinstance(status, Summary) for status in statuses)

    def teardown(self):
        with self.directory, self.loop:
            try:
                self.all_ends_once_all_is_fixed()
                self.a_lane_has_one_process_and_takes_its_requests_in_order()
                self.a_session_is_given_each_prompt_as_new_only_once()
                self.every_request_has_ended_or_is_visibly_waiting()
            finally:
                self.do(self.harness.stop())


TestLifecycle = Lifecycle.TestCase
TestLifecycle.settings = settings(
    max_examples=12,
    stateful_step_count=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
