"""The agent's `screenshot` tool, offered where the project's machine has a browser."""

from __future__ import annotations

import base64
from contextlib import suppress

from pydantic import BaseModel, Field

from relay.host import HostAwayError, HostError
from relay.job_data import PageView, Screen
from router.api import (
    AgentTool,
    AppContext,
    FileSent,
    Lane,
    Task,
    ToolError,
    ToolImage,
    learn_secrets,
)
from router.features.jobs import control, prompts, tools
from router.features.jobs.store import Job, Jobs


class ScreenshotRequest(BaseModel):
    path: str = Field("/", max_length=2000, description="Such as /login")
    width: Screen = "phone"
    full_page: bool = False
    job: int = Field(0, ge=0, lt=10**9, description="Omit for the dev server, or the only server")
    port: int = Field(0, ge=0, lt=2**16, description="If the job listens on several")


class Screenshots:
    def __init__(self) -> None:
        self._without_browser: set[str] = set()  # projects
        self.tool = AgentTool(
            "screenshot",
            "See a page of a running job, and its console errors.",
            ScreenshotRequest,
            _screenshot,
            lambda lane: not lane.is_chat and lane.project not in self._without_browser,
        )

    async def check_host(self, app: AppContext, lane: Lane) -> bool:
        """Whether the project's machine has a browser. The tool is offered accordingly."""
        with suppress(HostAwayError):  # the run is about to find that out too
            if await app.host_of(lane.project, wait=False).has_browser():
                self._without_browser.discard(lane.project)
            else:
                self._without_browser.add(lane.project)
        return lane.project not in self._without_browser


async def _screenshot(
    app: AppContext, lane: Lane, task: Task, request: ScreenshotRequest
) -> ToolImage:
    if "://" in request.path.partition("?")[0]:
        raise ToolError("Give a path such as /login, not a URL. Only a job's own pages open.")
    port = await _choose_port(app, lane, request)
    view = PageView(request.path.strip(), request.width, request.full_page, port)
    await learn_secrets(app, lane.project, lane.workspace, wait=False)
    try:
        taken = await app.host_of(lane.project, wait=False).screenshot(lane.workspace, view)
    except HostError as error:
        raise ToolError(app.mask(str(error))) from error
    picture = base64.b64encode(taken.data).decode()
    shown = app.mask(view)  # before the file's name splits a secret
    async with app.store.transaction() as tx:
        notice = FileSent(taken.file_name(shown), picture, page=shown.path)
        await tx.outbox.add(task.place, notice)
    return ToolImage(app.mask(prompts.screenshot(taken)), picture)


async def _choose_port(app: AppContext, lane: Lane, request: ScreenshotRequest) -> int:
    """The port that was asked for, or else the first of the named job or of the dev server."""
    jobs: list[Job]
    if request.job:
        jobs = [await tools.find(app, lane, request.job)]
    else:
        async with app.store.transaction() as tx:
            jobs = sorted(
                await Jobs(tx).live_in(lane.id), key=lambda job: (not job.is_dev, -job.id)
            )
    host = app.host_of(lane.project, wait=False)
    for job in jobs:
        for port in (await control.look_at(app, host, lane, job, 0, until_listening=True)).ports:
            if request.port in (0, port):
                return port
    where = f" on port {request.port}" if request.port else ""
    which = f"Job {request.job} is not" if request.job else "No job of this iteration is"
    raise ToolError(f"{which} listening{where}. Use `start_job` or `read_job` first.")
