"""One request for a page: its language, its parameters, its links and its rendering."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlencode

from aiohttp import web

from bot.render.catalogue import Catalogue, templates
from bot.web import access
from bot.web.templating import environment
from relay.masking import Mask
from router.api import AppContext

# The address in Discord of a place in a channel, given both ids. Empty if it is not known.
ThreadLink = Callable[[int, int], str]


@dataclass(frozen=True)
class Site:
    """What all requests share. `started` is when this process began."""

    app: AppContext
    mask: Mask
    started: float
    link: ThreadLink


class View:
    """Every path given to `url` is relative to the secret prefix.

    A page passes what it reads through `mask` before it cuts or renders any text.
    """

    def __init__(self, site: Site, request: web.Request, path: str = "") -> None:
        """`path` replaces the request's address, which then appears in no link."""
        self.site, self.app, self.mask = site, site.app, site.mask
        self.request, self.settings, self.now = request, site.app.settings, site.app.clock.now()
        asked = request.query.get("lang")
        self.language = asked if asked in ("zh", "en") else self.settings.language
        self.other_language = "en" if self.language == "zh" else "zh"
        self.translate = Catalogue(self.settings.model_copy(update={"language": self.language}))
        self._prefix, self._path = access.split(path or request.rel_url.raw_path)
        self._query = {} if path else self.mask(dict(request.query))
        self._language_query = {"lang": asked} if asked == self.language else {}

    def number(self, name: str, default: int) -> int:
        """The query parameter `name`, which must be a whole number above zero."""
        if name not in self.request.query:
            return default
        if not re.fullmatch(r"[1-9][0-9]{0,14}", self.request.query[name]):
            raise web.HTTPBadRequest(text=self.translate("web.bad_number", name=name))
        return int(self.request.query[name])

    def render(self, template: str, /, status: int = 200, **values: object) -> web.Response:
        """A template also gets `view`, `t` for the catalogue, and `url`."""
        shared = {"view": self, "t": self.translate, "url": self.url}
        page = environment().get_template(template).render(shared | values)
        return web.Response(text=page, content_type="text/html", status=status)

    def here(self, **changed: object) -> str:
        """This page's address with some parameters changed. An empty value removes one."""
        return self._address(self._path, self._query | changed)

    def word(self, key: str, otherwise: str) -> str:
        """The catalogue's text for `key`, or `otherwise` if it has none."""
        return templates(self.language).get(key, otherwise)

    def url(self, path: str, **query: object) -> str:
        return self._address(path, self._language_query | query)

    def path(self, path: str) -> str:
        """An address with no query, as a form needs it."""
        return self._prefix + path

    def discord_url(self, channel: int | None, place: int | None) -> str:
        """Empty if there is no such place, or its server is not known."""
        return self.site.link(channel, place) if channel and place else ""

    def _address(self, path: str, query: dict[str, object]) -> str:
        given = {key: value for key, value in query.items() if value}
        return self._prefix + (f"{path}?{urlencode(given)}" if given else path)
