"""A project on a host whose jobs and browser are scripted."""

import asyncio
import json
from dataclasses import dataclass, field

import anyio

from relay import runs
from relay.job_data import JobStatus, Screenshot

DEV = "npm run dev"


@dataclass
class FakeJob:
    command: str
    is_confined: bool
    port: int
    code: int | None = None
    output: str = "ready"
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Site:
    """The `shop` project with a `dev` command, and its host's jobs."""

    def __init__(self, harness):
        self.harness, self.host, self.thread = harness, harness.host, harness.thread()
        self.jobs, self.views, self.browser = {}, [], True
        for name in ("start_job", "job_status", "job_log", "stop_job", "has_browser", "screenshot"):
            setattr(self.host, name, getattr(self, name))

    async def configure(self, sandbox="auto", **project):
        projects = {"shop": {"dev": DEV, **project}}
        await self.harness.restart(claude={"sandbox": sandbox}, projects=projects)

    async def call(self, tool, thread=None, **arguments):
        """Have the agent call a tool in a turn of its own. Returns its reply, if it has one yet."""
        self.host.next_run(runs.ToolCalled("1", tool, json.dumps(arguments)), runs.Answered("ok"))
        before = len(self.host.runs)
        await (thread or self.thread).say("go")
        self.run = self.host.runs[before]
        return self.reply

    @property
    def reply(self):
        return next((r for r in self.run.replies if not isinstance(r, runs.OpenServices)), None)

    async def approved(self, command, thread=None):
        await self.call("start_job", thread, command=command)
        await (thread or self.thread).say("ok")

    async def exit(self, number, code, output="done"):
        self.jobs[number].code, self.jobs[number].output = code, output
        self.jobs[number].ended.set()
        await self.harness.until_idle()

    @property
    def running(self):
        return [number for number, job in self.jobs.items() if not job.ended.is_set()]

    async def start_job(self, workspace, job, command, confined):
        self.jobs[job] = FakeJob(command, confined, 4000 + job)
        if command == "crash":
            self.jobs[job].code, self.jobs[job].output = 127, "crash: not found"
            self.jobs[job].ended.set()
        return self.jobs[job].port

    async def job_status(self, workspace, job, seconds, until_listening):
        found = self.jobs[job]
        if not until_listening:
            await found.ended.wait()
        await anyio.lowlevel.checkpoint()
        if found.ended.is_set():
            return JobStatus(False, found.code)
        return JobStatus(True, ports=(found.port,) if "dev" in found.command else ())

    async def job_log(self, workspace, job, characters):
        return self.jobs[job].output if job in self.jobs else ""

    async def stop_job(self, workspace, job):
        if job in self.jobs:
            self.jobs[job].ended.set()

    async def has_browser(self):
        return self.browser

    async def screenshot(self, workspace, view):
        self.views.append(view)
        return Screenshot(b"\x89PNG", "http://localhost:4001/", 200, ("x is not defined",))
