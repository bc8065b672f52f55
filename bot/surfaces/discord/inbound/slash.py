"""The everyday commands as Discord's slash commands, named in the user's own language."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from bot.render.catalogue import command_templates
from router.api import Command

_LOCALES = {"zh-CN": "zh", "zh-TW": "zh"}
_TEXT, _IN_SERVERS = 3, 0


def definitions(commands: Iterable[Command], language: str) -> list[Any]:
    """The commands in the JSON form that Discord's API takes."""

    def described(command: Command, name_key: str, description_key: str) -> dict[str, Any]:
        def template(key: str, lang: str) -> str:
            return command_templates(lang)[f"command.{command.name}.{key}"]

        def localised(key: str) -> dict[str, str]:
            return {locale: template(key, lang) for locale, lang in _LOCALES.items()}

        # The plain name is English, which every keyboard can type.
        return {
            "name": template(name_key, "en"),
            "name_localizations": localised(name_key),
            "description": template(description_key, language),
            "description_localizations": localised(description_key),
        }

    def options(command: Command) -> list[dict[str, Any]]:
        kind = {"type": _TEXT, "required": True, "autocomplete": True, "max_length": 200}
        return [described(command, "option", "option") | kind] if command.suggest else []

    return [
        described(command, "slash", "does")
        | {"options": options(command), "contexts": [_IN_SERVERS]}
        for command in commands
        if command.everyday
    ]


def find(commands: Iterable[Command], name: str) -> Command | None:
    named = command_templates("en")
    return next((c for c in commands if named.get(f"command.{c.name}.slash") == name), None)
