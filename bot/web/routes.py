"""The pages behind the sign-in, by their path under the secret prefix."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from aiohttp import web

from bot.web import home, search, story
from bot.web.view import View
from bot.web.work import changes, files

Page = Callable[[View], Awaitable[web.StreamResponse]]

PAGES: dict[str, Page] = {
    "/": home.page,
    "/iterations": search.page,
    "/iterations/{lane:[0-9]{1,18}}": story.page,
    "/iterations/{lane:[0-9]{1,18}}/changes": changes.page,
    "/iterations/{lane:[0-9]{1,18}}/files": files.list_page,
    "/iterations/{lane:[0-9]{1,18}}/files/{kind}": files.file_page,
    "/iterations/{lane:[0-9]{1,18}}/files/{kind}/content": files.content,
}
