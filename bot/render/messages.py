"""A notice as a surface shows it. Most need only their template; the rest register a layout."""

from __future__ import annotations

from dataclasses import dataclass
from functools import singledispatch
from typing import Literal

from bot.render.catalogue import Catalogue
from router.api import Action, Notice

Tone = Literal["plain", "main", "danger"]
_TONES: dict[str, Tone] = {
    "allow": "main",
    "retry": "main",
    "mend": "main",
    "refuse": "danger",
    "stop": "danger",
}


@dataclass(frozen=True)
class Control:
    """A button. With `options` it is a menu instead, and with `form` it asks for a text."""

    label: str
    action: Action
    tone: Tone = "plain"
    choice: int | None = None
    options: tuple[str, ...] = ()
    form: bool = False


@dataclass(frozen=True)
class File:
    name: str
    data: bytes


@dataclass(frozen=True)
class RenderedMessage:
    """When a notice is revised only its last message changes, so a long one changes its footer."""

    text: str
    footer: str = ""
    controls: tuple[Control, ...] = ()
    files: tuple[File, ...] = ()


@singledispatch
def lay_out(notice: Notice, translate: Catalogue) -> RenderedMessage:
    return RenderedMessage(filled(notice, translate), controls=controls(notice, translate))


def filled(notice: Notice, translate: Catalogue, **more: object) -> str:
    """The template named after the notice's tag, and after its `why` if it has one."""
    key = ".".join(filter(None, (notice.tag, getattr(notice, "why", ""))))
    return translate(key, **(vars(notice) | more))


def controls(notice: Notice, translate: Catalogue) -> tuple[Control, ...]:
    return tuple(
        Control(translate(f"button.{action.verb}"), action, _TONES.get(action.verb, "plain"))
        for action in notice.actions
    )
