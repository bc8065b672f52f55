"""One request for a page: its language, its parameters, its links and its rendering."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlencode

from aiohttp import web

from bot.render.catalogue import Catalogue, templates
from bot.web import access
from bot.web.markup import Child, Html, tag
from bot.web.templating import environment, tone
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
        self.app, self.mask, self.started = site.app, site.mask, site.started
        self.request, self.settings, self.now = request, site.app.settings, site.app.clock.now()
        self._link = site.link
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
        """Empty if there is no such place, or Discord has not yet said which server it is in."""
        return self._link(channel, place) if channel and place else ""

    def _address(self, path: str, query: dict[str, object]) -> str:
        given = {key: value for key, value in query.items() if value}
        return self._prefix + (f"{path}?{urlencode(given)}" if given else path)

    def time(self, when: float) -> Html:
        local = self.settings.local(when)
        year = "" if local.year == self.settings.local(self.now).year else f"{local:%Y-}"
        return tag("time", f"{year}{local:%m-%d %H:%M}", datetime=local.isoformat("T", "seconds"))

    def section(self, name: str, rows: list[Html], *after: Child, layout: str = "rows") -> Html:
        body = (
            tag(f"ul.{layout}", rows) if rows else tag("p.none", self.translate(f"web.{name}.none"))
        )
        return tag("section", tag("h2", self.translate(f"web.{name}.title")), body, after, id=name)

    def page(self, title: str, *body: Child) -> web.Response:
        other, brand = "en" if self.language == "zh" else "zh", self.translate("web.title")
        switch = self.here(lang=other)
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("title", f"{title} · {brand}" if title else brand),
            tag("link", rel="stylesheet", href="/style.css"),
            tag("link", rel="icon", href="data:,"),
        )
        header = tag(
            "header.site",
            tag("a.brand", brand, href=self.url("/")),
            tag("a", self.translate("web.other_language"), href=switch, lang=other),
        )
        footer = tag("footer.site", self.translate("web.as_of", now=self.now))
        body = (header, tag("main", body), footer)
        language = "zh-Hans" if self.language == "zh" else "en"
        page = "<!doctype html>" + tag("html", head, tag("body", body), lang=language).source
        return web.Response(text=page, content_type="text/html")


def badge(state: str, label: str) -> Html:
    return tag(f"span.badge.{tone(state)}", label)


def row(title: Child, status: Child, *rest: Child) -> Html:
    return tag("li", tag("div.line", title, status), rest)


def facts(*parts: Child) -> Html:
    """A line of small print. Empty parts are left out."""
    return tag("p.facts", (tag("span", part) for part in parts if part))
