"""Builds HTML in which text stays text: a string is always escaped, and only `Html` is not."""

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
    """`tag("a.more", text, aria_label=...)`: after the element's name come its classes."""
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
