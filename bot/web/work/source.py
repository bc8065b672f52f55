"""Finds a page's iteration and its host, and shows an error page if the host fails."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import wraps

import anyio
from aiohttp import web

from bot.web.view import View
from relay.host import Host, HostAwayError, HostError
from router.api import Lane, learn_secrets, queries

TIME_LIMIT = 30  # seconds for a page

_Show = Callable[[View, Lane, Host], Awaitable[web.Response]]


def of_iteration(show: _Show) -> Callable[[View], Awaitable[web.Response]]:
    """Decorate a page that reads from an iteration's host. It does not wait for an offline one."""

    @wraps(show)
    async def page(view: View) -> web.Response:
        app = view.app
        lane = await queries.find_lane(app.store, int(view.request.match_info["lane"]))
        if lane is None or lane.is_chat:
            raise web.HTTPNotFound
        try:
            with anyio.fail_after(TIME_LIMIT):
                await learn_secrets(app, lane.project, lane.workspace, wait=False)
                return await show(view, lane, app.host_of(lane.project, wait=False))
        except HostAwayError:
            why = view.translate("web.work.away")
        except TimeoutError:
            why = view.translate("web.work.slow", seconds=TIME_LIMIT)
        except HostError as error:
            why = view.translate("web.work.failed", error=view.mask(str(error)))
        return view.render("work/unavailable.html", 503, lane=view.mask(lane), why=why)

    return page
