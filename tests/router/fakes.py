"""A fake clock, surface, repository and host for the router's tests."""

import asyncio
import itertools
import uuid
from collections import defaultdict, deque
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from relay import runs
from relay.host import ProjectInfo, SandboxStatus
from relay.manifests.proposal import SuggestedSettings
from relay.patches import Diff, FileChange
from relay.repo import Checkpoint
from router.model.notices import Notice
from router.model.surface import AwayError, GoneError, Sent

USER = 7
SANDBOX_WORKS = SandboxStatus(works=True)
NO_SANDBOX = SandboxStatus(False, "bwrap: command not found", "sudo apt-get install bubblewrap")


class FakeClock:
    def __init__(self):
        self.time = datetime(2026, 8, 28, 12, tzinfo=UTC).timestamp()
        self.alarms = {}

    def now(self):
        return self.time

    async def sleep_until(self, when):
        if when <= self.time:
            return await asyncio.sleep(0)
        alarm = asyncio.Event()
        self.alarms[alarm] = when
        try:
            await alarm.wait()
        finally:
            del self.alarms[alarm]

    async def pause(self):
        pass

    def set(self, time):
        self.time = time
        for alarm, when in self.alarms.items():
            if when <= time:
                alarm.set()


@dataclass
class Post:
    id: int
    outbox_id: int
    notice: Notice  # as it was posted
    showing: Notice  # after any edits
    pinged: int | None
    is_removed: bool = False


class RecordingSurface:
    max_file = 1024 * 1024

    def __init__(self):
        self.ids = itertools.count(1000)
        self.posts = defaultdict(list)  # by place
        self.faults = {}  # by place: what every call there raises
        self.lost_replies = 0  # this many sends land, and then raise
        self.tries = 0
        self.archived = set()
        self.users = {USER}
        self.private = set()  # channels that the readers of other channels cannot read
        self.acknowledged = []
        self.starters = {}  # by thread
        self.files = {}  # by attachment id: its bytes, or what the download raises

    async def send(self, message, unsure_after):
        self.tries += 1
        self._raise_if_faulty(message.place)
        if message.place in self.archived and not message.notice.unarchives:
            return Sent(None, is_last=True)
        for post in self.posts[message.place] if unsure_after is not None else ():
            if post.outbox_id == message.id and post.id > unsure_after:
                return Sent(post.id, is_last=True)
        post = Post(next(self.ids), message.id, message.notice, message.notice, message.user)
        self.posts[message.place].append(post)
        self.archived.discard(message.place)
        if self.lost_replies:
            self.lost_replies -= 1
            raise AwayError
        return Sent(post.id, is_last=True)

    async def edit(self, message):
        self._raise_if_faulty(message.place)
        [post] = (post for post in self.posts[message.place] if post.id == message.message_id)
        post.showing = message.revised
        return post.id

    async def remove(self, message):
        self._raise_if_faulty(message.place)
        [post] = (post for post in self.posts[message.place] if post.id == message.message_id)
        post.is_removed = True

    async def audience(self):
        return self.users

    async def readable_from(self, here, channels):
        return set(channels) - self.private

    async def acknowledge(self, message):
        self.acknowledged.append(message.id)

    async def open_thread(self, on, title, existing):
        if existing and not isinstance(self.faults.get(existing), GoneError):
            return existing
        self._raise_if_faulty(on.id)
        return on.id

    async def archive(self, thread):
        self._raise_if_faulty(thread)
        self.archived.add(thread)

    async def starter(self, message):
        return self.starters.get(message.place)

    async def download(self, attachment):
        if isinstance(found := self.files[attachment.id], Exception):
            raise found
        return found

    def _raise_if_faulty(self, place):
        if place in self.faults:
            raise self.faults[place]


class ScriptedRun:
    """Yields its steps: events, outcomes and exceptions. Out of steps, it waits for more."""

    def __init__(self, spec, steps):
        self.spec, self.session = spec, spec.session or str(uuid.uuid4())
        self.alive = True
        self.replies = []
        self.may_exit = asyncio.Event()  # clear it to keep the process after its last event
        self.may_exit.set()
        self._steps = asyncio.Queue()
        self.add(*steps)

    def add(self, *steps):
        for step in steps:
            self._steps.put_nowait(runs.Ended(step) if isinstance(step, runs.Outcome) else step)

    async def __aiter__(self):
        yield runs.Started(self.session)
        has_spoken = False
        while True:
            step = await self._steps.get()
            if isinstance(step, Exception):
                raise step
            is_last = isinstance(step, runs.Ended)
            is_word = not is_last or isinstance(step.outcome, runs.Answered | runs.Asked)
            if is_word and not has_spoken and step != runs.ModelResponded():
                yield runs.ModelResponded()
            has_spoken = True
            yield step
            if is_last:
                return
            last = self.replies[-1] if self.replies else None
            if isinstance(last, runs.Postpone) or getattr(last, "pauses", False):
                yield runs.Ended(runs.Postponed())
                return

    async def send(self, reply):
        self.replies.append(reply)


class FakeMachine:
    """A host's file and git operations, which only record names and touch no disk."""

    def __init__(self):
        self.known = {"shop": "/projects/shop", "blog": "/projects/blog"}
        self.base = "main"  # empty for a directory that is no repository
        self.adoptable = ()
        self.worktrees = set()
        self.fault = None  # what opening a workspace raises
        self.setup_result = None
        self.suggested = SuggestedSettings()
        self.repo = FakeRepo()

    async def leftovers(self):
        return ()

    async def projects(self):
        return self.known

    async def find_package(self, project, folders):
        return ""

    async def uncommitted_work(self, workspace, session):
        return None

    async def project_info(self, project):
        return ProjectInfo(f"/data{project}", self.base, self.adoptable, ())

    async def suggest_settings(self, project, base):
        return self.suggested

    async def open_workspace(self, workspace, env_files=None):
        if self.fault:
            raise self.fault
        self.worktrees.add(workspace.workdir)

    async def set_up(self, workspace, command, confined, again=False):
        return self.setup_result

    async def copy_project_config(self, workspace, confined):
        return runs.ProjectConfig(f"{workspace.data}/config")

    async def close_workspace(self, workspace):
        self.worktrees.discard(workspace.workdir)

    async def has_browser(self):
        return False

    async def claude_command(self):
        return "claude"

    async def moved_refs(self, workspace):
        return ()

    async def kept_bytes(self, workspace):
        return 0

    async def diff(self, workspace, between=None):
        files = (FileChange("a"), FileChange("b"))
        return Diff(files, "diff --git a\ndiff --git b") if self.base else None

    async def put_file(self, workspace, name, data):
        return f"{workspace.files}/{name}"

    async def remove_files(self, workspace, paths):
        pass

    async def env_fingerprints(self, workspace):
        return ()


class _Tracked:
    def __init__(self, part, track):
        self._part, self._track = part, track

    def __getattr__(self, name):
        return self._track(getattr(self._part, name))


class FakeRepo:
    """Has checkpoints and no remote. Change `files` to say that the worktree has changed."""

    def __init__(self):
        self.files = "tree"

    async def checkpoint(self, workspace, name, including=""):
        return Checkpoint("head", "tree", self.files)

    async def upstream(self, project, base):
        return None

    async def drop_checkpoints(self, workspace):
        pass

    async def push_of(self, project, branch):
        return None


class ScriptedHost:
    """Runs and probes are scripted. All else goes to `machine`, which may be a `LocalHost`."""

    def __init__(self, track):
        self.machine, self._track = FakeMachine(), track
        self.scripts = deque()
        self.unscripted = lambda spec: [runs.Answered(f"re: {spec.prompt.text}")]
        self.outages = {}  # by provider: what its probes and runs meet
        self.local_fault = None
        self.sandbox = SANDBOX_WORKS  # or NO_SANDBOX
        self.runs, self.probes, self.local_probes = [], [], 0
        self.started_ahead = []

    def __getattr__(self, name):
        return self._track(getattr(self.machine, name))

    @property
    def repo(self):
        return _Tracked(self.machine.repo, self._track)

    def next_run(self, *steps):
        """With no outcome among the steps, the run stays open."""
        self.scripts.append(steps)

    def keep_runs_open(self):
        self.unscripted = lambda spec: []

    @property
    def texts(self):
        return [run.spec.prompt.text for run in self.runs]

    @property
    def alive(self):
        return [run for run in self.runs if run.alive]

    async def session_points(self, session, prompt_id):
        return runs.SessionPoints(end=f"end {len(self.runs)}", before=f"before {prompt_id}")

    async def sandbox_status(self, retry=False):
        return self.sandbox

    async def probe_local(self, provider):
        self.local_probes += 1
        return self.local_fault

    async def probe_provider(self, provider, cwd):
        self.probes.append(provider.name)
        return self.outages.get(provider.name)

    async def start_ahead(self, spec):
        self.started_ahead.append(spec)

    @asynccontextmanager
    async def run(self, spec):
        if outage := self.outages.get(spec.provider.name):
            steps = [outage]
        else:
            steps = self.scripts.popleft() if self.scripts else self.unscripted(spec)
        self.runs.append(run := ScriptedRun(spec, steps))
        try:
            yield run
            await run.may_exit.wait()
        finally:
            run.alive = False
