"""Starts, moves and stops the workbench's server as `web.port` changes."""

from __future__ import annotations

from collections.abc import Callable

import anyio
from anyio.abc import TaskGroup, TaskStatus

from router.api import AppContext


class WorkbenchTask:
    def __init__(self, app: AppContext, tasks: TaskGroup, link: Callable[[int, int], str]) -> None:
        self._app, self._tasks, self._link = app, tasks, link
        self._port = 0
        self._scope = anyio.CancelScope()

    async def follow(self) -> None:
        """Serve on the port that the settings name now, if any."""
        settings = self._app.settings
        port = settings.web.port if settings.features.observe else 0
        if port != self._port:
            self._scope.cancel()
            self._port, self._scope = port, anyio.CancelScope()
            if port:
                await self._tasks.start(self._serve)

    async def _serve(self, *, task_status: TaskStatus[None]) -> None:
        from bot.web import server  # imported late, to cost nothing when off

        with self._scope:
            await server.serve(self._app, self._app.mask, self._link, task_status=task_status)
