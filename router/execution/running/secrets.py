"""Decides when a run's env files are read, so that their secrets are known before any text."""

from __future__ import annotations

from relay import runs
from router.model.records import Lane
from router.runtime import env_secrets
from router.runtime.context import AppContext


class RunSecrets:
    """Reading visits the project's folders, so it is done only when a file may have changed."""

    def __init__(self, app: AppContext, lane: Lane) -> None:
        self._app, self._lane = app, lane
        self._is_known = self._has_used_tools = False

    async def before_request(self) -> None:
        """A new session is told of the past, and another machine may be out of reach later."""
        if self._lane.session is None or self._app.link_of(self._lane.project):
            await self.learn_once()

    async def learn_once(self) -> None:
        """Call it before the run's first event, which is after a follow-up has been sent."""
        if not self._is_known:
            await self._learn()

    async def before(self, event: runs.RunEvent) -> None:
        """Read the files again if a tool may have written one."""
        self._has_used_tools |= isinstance(event, runs.ToolStarted | runs.ToolFinished)
        is_unsure = self._has_used_tools or not self._is_known
        if is_unsure and isinstance(event, runs.ToolFinished | runs.Ended):
            await self._learn()

    async def _learn(self) -> None:
        lane = self._lane
        await env_secrets.learn_secrets(self._app, lane.project, lane.workspace, wait=False)
        self._is_known = True
