"""A notice as a message to show. Most notices need only a template; others register a layout."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Literal

from bot.render.catalogue import Catalogue
from router.api import Action, Notice

MAX_FORM = 4000  # the longest text that a form can hold

Tone = Literal["plain", "main", "danger"]
_TONES: dict[str, Tone] = {
    "allow": "main",
    "accept_settings": "main",
    "retry": "main",
    "mend": "main",
    "result_finish": "main",
    "refuse": "danger",
    "stop": "danger",
}


@dataclass(frozen=True)
class Control:
    """A button. With `form` it asks for a text, and with `options` for one or more of them.

    With `items` it is a menu, and picking an item is the same as pressing it. See `menu`.
    """

    label: str
    action: Action
    tone: Tone = "plain"
    choice: int | None = None
    options: tuple[str, ...] = ()
    form: bool = False
    items: tuple[Control, ...] = ()


@dataclass(frozen=True)
class File:
    name: str
    data: bytes


@dataclass(frozen=True)
class RenderedMessage:
    """The text, buttons and files to show for one notice.

    A long text is split over several posts and only the last can be edited, so whatever changes
    later belongs in the footer.
    """

    text: str
    footer: str = ""
    controls: tuple[Control, ...] = ()
    files: tuple[File, ...] = ()


@singledispatch
def lay_out(notice: Notice, translate: Catalogue) -> RenderedMessage:
    """The default layout: the notice's template and buttons. `lay_out.register` overrides it."""
    return RenderedMessage(filled(notice, translate), controls=controls(notice, translate))


def filled(notice: Notice, translate: Catalogue, **more: object) -> str:
    """Fill in the template named by the notice's tag and `why`, from its fields and `more`."""
    key = ".".join(filter(None, (notice.tag, getattr(notice, "why", ""))))
    return translate(key, **(vars(notice) | more))


def controls(notice: Notice, translate: Catalogue) -> tuple[Control, ...]:
    """A button for each of the notice's actions."""
    return tuple(button(action, translate) for action in notice.actions)


def button(action: Action, translate: Catalogue) -> Control:
    return Control(translate(f"button.{action.verb}"), action, _TONES.get(action.verb, "plain"))


def menu(label: str, items: Sequence[Control]) -> Control:
    """Up to 25 buttons, each with a different action, behind one label."""
    return Control(label, items[0].action, items=tuple(items))
