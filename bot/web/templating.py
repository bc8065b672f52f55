"""The template environment. Its libraries are imported when the first page is requested."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from bot.render import markdown
from bot.web import prose

if TYPE_CHECKING:
    from jinja2 import Environment

_TONES = {
    "good": ("ok", "good", "running", "merged", "applied", "connected", "here"),
    "warn": ("degraded", "due", "parked", "waiting", "open", "warning", "connecting"),
    "bad": ("out", "held", "failed", "undone", "anomaly", "disconnected", "away", "wrong_secret"),
}


@cache
def environment() -> Environment:
    """Loads `templates/`. Every value is escaped unless it is `Markup`."""
    import jinja2
    from markdown_it import MarkdownIt
    from markupsafe import Markup

    # What the catalogue's own Markdown uses. HTML and links stay text.
    wording = MarkdownIt("zero").enable(["backticks", "blockquote", "emphasis", "escape"])

    loaded = jinja2.Environment(
        loader=jinja2.PackageLoader("bot.web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    loaded.filters.update(clip=markdown.clip, tone=tone, markdown=prose.render)
    loaded.tests["safe_link"] = prose.is_safe_link
    loaded.filters["wording"] = lambda text: Markup(wording.render(text))  # noqa: S704
    return loaded


def tone(state: str) -> str:
    """The CSS class that gives a state its colour. A tone's own name stands for itself."""
    return next((name for name, states in _TONES.items() if state in (name, *states)), "plain")
