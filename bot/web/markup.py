"""Builds HTML safely: every string is escaped, and only an `Html` value is inserted as it is."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import TypeAlias

_VOID = ("meta", "link")


@dataclass(frozen=True)
class Html:
    source: str


Child: TypeAlias = "Html | str | Iterable[Child] | None"


def tag(selector: str, /, *children: Child, **attributes: object) -> Html:
    """An element. `selector` is its name and CSS classes, as in `tag("a.more", text)`."""
    name, *classes = selector.split(".")
    attributes = {"class": " ".join(classes) or None} | attributes
    written = "".join(
        f' {key.replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    rest = "" if name in _VOID else f"{_source(children)}</{name}>"
    return Html(f"<{name}{written}>{rest}")


def _source(child: Child) -> str:
    if isinstance(child, Html):
        return child.source
    if isinstance(child, str):
        return escape(child)
    return "".join(map(_source, child or ()))
