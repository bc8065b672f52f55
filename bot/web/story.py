"""The page of one iteration, or of a project's chat."""

from __future__ import annotations

from functools import partial

import anyio.to_thread
from aiohttp import web

from bot.render.features.delivery import GATES
from bot.web.view import View
from router.features.story import reading


async def page(view: View) -> web.Response:
    """`from` is any event's id: the page then begins with the entry that has it."""
    lane = int(view.request.match_info["lane"])
    story = await reading.read(view.app, lane, view.number("from", 0))
    if story is None:
        raise web.HTTPNotFound
    render = partial(view.render, "story.html", story=view.mask(story), GATES=GATES)
    return await anyio.to_thread.run_sync(render)  # long results would hold up the bot
