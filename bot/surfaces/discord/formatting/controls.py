"""Buttons, menus and forms. Each one's id encodes its action, so it works after a restart."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import discord
from discord import ui

from bot.render import markdown
from bot.render.messages import Control
from bot.surfaces.discord.formatting import labels
from router.api import Action

FORM, MENU = "form", "menu"
_ID = re.compile(
    r"h:(?P<verb>\w+):(?P<ref>\d+):(?P<index>\d+):(?P<detail>\w*)(?::(?P<generation>\d+))?"
)
_STYLES = {
    "plain": discord.ButtonStyle.secondary,
    "main": discord.ButtonStyle.primary,
    "danger": discord.ButtonStyle.danger,
}


def view(controls: Sequence[Control], generation: int) -> ui.View:
    shown = ui.View(timeout=None)
    choices = iter(labels.distinct([c.label for c in controls if c.choice is not None]))
    for control in controls:
        full_label = control.label if control.choice is None else next(choices)
        label = markdown.clip(full_label.strip() or "…", 80)
        name = _control_id(control, generation)
        if control.items:
            shown.add_item(_menu(control, label, generation))
        elif control.options:
            options = [
                discord.SelectOption(label=_option_label(text), value=str(n))
                for n, text in enumerate(labels.distinct(control.options))
            ]
            count = len(options)
            shown.add_item(
                ui.Select(custom_id=name, placeholder=label, options=options, max_values=count)
            )
        else:
            shown.add_item(ui.Button(custom_id=name, label=label, style=_STYLES[control.tone]))
    shown.stop()  # or discord.py would keep it in memory for ever
    return shown


def form(action: Action, title: str, generation: int, draft: str) -> ui.Modal:
    modal = ui.Modal(title=title, custom_id=_custom_id(action, "", generation))
    style = discord.TextStyle.paragraph
    modal.add_item(ui.TextInput(label=title, custom_id="text", style=style, default=draft or None))
    modal.stop()
    return modal


def parse(custom_id: str) -> tuple[Action, str, int] | None:
    """Split a control's id into its action, detail and database generation. None if not ours.

    The detail is an option's number, `FORM`, `MENU` or empty.
    """
    if found := _ID.fullmatch(custom_id):
        action = Action(found["verb"], int(found["ref"]), int(found["index"]))
        return action, found["detail"], int(found["generation"] or 0)
    return None


def pressed_id(data: Mapping[str, Any]) -> str:
    """The id of what an interaction pressed: the item that was picked, if it is from a menu."""
    custom_id = data.get("custom_id", "")
    parsed = parse(custom_id)
    return str(data["values"][0] if parsed and parsed[1] == MENU else custom_id)


def _menu(control: Control, label: str, generation: int) -> ui.Select[ui.View]:
    texts = labels.distinct([item.label for item in control.items])
    options = [
        discord.SelectOption(label=_option_label(text), value=_control_id(item, generation))
        for text, item in zip(texts, control.items, strict=True)
    ]
    name = _custom_id(control.action, MENU, generation)
    return ui.Select(custom_id=name, placeholder=label, options=options)


def _option_label(text: str) -> str:
    return markdown.clip(text.strip() or "…", 100)


def _control_id(control: Control, generation: int) -> str:
    choice = "" if control.choice is None else str(control.choice)
    return _custom_id(control.action, FORM if control.form else choice, generation)


def _custom_id(action: Action, detail: str, generation: int) -> str:
    return f"h:{action.verb}:{action.ref}:{action.index}:{detail}:{generation}"
