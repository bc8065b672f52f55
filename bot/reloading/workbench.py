"""Starts, moves and stops the workbench's server as `web.port` changes."""

from __future__ import annotations

import logging
import socket
from collections.abc import Callable

import anyio
from anyio.abc import TaskGroup, TaskStatus

from bot import invocation
from bot.web.access import ADDRESS
from router.api import AppContext

log = logging.getLogger(__name__)


class WorkbenchTask:
    def __init__(self, app: AppContext, tasks: TaskGroup, link: Callable[[int, int], str]) -> None:
        self._app, self._tasks, self._link = app, tasks, link
        self._started = app.clock.now()
        self._port = 0
        self._scope = anyio.CancelScope()

    async def follow(self) -> None:
        """Serve on the port that the settings name now, if any. A taken port is only logged."""
        settings = self._app.settings
        port = settings.web.port if settings.features.observe else 0
        if port != self._port:
            self._scope.cancel()
            self._port, self._scope = port, anyio.CancelScope()
            if port:
                await self._tasks.start(self._serve, port, self._scope)

    async def _serve(
        self, port: int, scope: anyio.CancelScope, *, task_status: TaskStatus[None]
    ) -> None:
        try:
            listener = socket.create_server((ADDRESS, port))
        except OSError as error:
            log.warning("No workbench: %s. Set `web.port` to a free port, or to 0.", error.strerror)
            task_status.started()
            return
        program = invocation.command()
        log.info("Workbench: http://%s:%d/ (sign in with `%s web`)", ADDRESS, port, program)
        with listener, scope:
            task_status.started()
            await anyio.wait_readable(listener)
            try:
                from bot.web import server  # at the first visit, since it takes nearly 3 MiB

                await server.serve(self._app, self._app.mask, self._link, listener, self._started)
            except Exception:
                # After an upgrade, the files on disk may not fit the modules that are loaded.
                log.exception("No workbench: it failed to start. Restart the bot.")
