"""What every page shares: the language, links, the page layout and small elements."""

from __future__ import annotations

from urllib.parse import urlencode

from bot.render.catalogue import Catalogue, templates
from bot.web.markup import Child, Html, tag
from router.api import Settings

_TONES = {
    "good": ("ok", "good", "running", "merged", "applied", "connected", "result", "delivered"),
    "warn": ("degraded", "due", "parked", "waiting", "question", "open", "warning", "connecting"),
    "bad": ("out", "held", "failed", "undone", "anomaly", "disconnected", "failure", "rollback"),
}


class View:
    """Renders for one request. `path`, and every path given to `url`, is relative to `prefix`."""

    def __init__(
        self, settings: Settings, prefix: str, path: str, query: dict[str, str], now: float
    ) -> None:
        asked = query.get("lang")
        self.language = asked if asked in ("zh", "en") else settings.language
        self.translate = Catalogue(settings.model_copy(update={"language": self.language}))
        self.settings, self.now = settings, now
        self._prefix, self._path, self._query = prefix, path, query
        self._language_query = {"lang": asked} if asked == self.language else {}

    def word(self, key: str, otherwise: str) -> str:
        """The catalogue's text for `key`, or `otherwise` if it has none."""
        return templates(self.language).get(key, otherwise)

    def url(self, path: str, **query: object) -> str:
        given = {key: value for key, value in (self._language_query | query).items() if value}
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

    def page(self, title: str, *body: Child) -> str:
        other, brand = "en" if self.language == "zh" else "zh", self.translate("web.title")
        switch = self.url(self._path, **self._query | {"lang": other})
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("title", f"{title} · {brand}" if title else brand),
            tag("link", rel="stylesheet", href="/style.css"),
            tag("link", rel="icon", href="data:,"),
        )
        header = tag(
            "header",
            tag("a.brand", brand, href=self.url("/")),
            tag("a", self.translate("web.other_language"), href=switch, lang=other),
        )
        footer = tag("footer", self.translate("web.as_of", now=self.now))
        body = (header, tag("main", body), footer)
        language = "zh-Hans" if self.language == "zh" else "en"
        return "<!doctype html>" + tag("html", head, tag("body", body), lang=language).source


def tone(state: str) -> str:
    """The CSS class that gives a state its colour."""
    return next((name for name, states in _TONES.items() if state in states), "plain")


def badge(state: str, label: str) -> Html:
    return tag(f"span.badge.{tone(state)}", label)


def row(title: Child, status: Child, *rest: Child) -> Html:
    return tag("li", tag("div.line", title, status), rest)


def facts(*parts: Child) -> Html:
    """A line of small print. Empty parts are left out."""
    return tag("p.facts", (tag("span", part) for part in parts if part))
