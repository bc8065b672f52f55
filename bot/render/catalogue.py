"""Fills in the templates of one language.

A field is shown as typed unless its format says otherwise, as in `{path:code}`. A line whose
fields are all empty is left out.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any

from bot.render import markdown
from router.api import Settings

_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


@dataclass(frozen=True)
class Markup:
    """The formatting that differs between surfaces. `literal` escapes text to show as typed."""

    literal: Callable[[str], str] = str
    link: Callable[[int], str] = lambda _: ""  # to a thread
    ago: Callable[[float], str] | None = None  # a time that the surface keeps current by itself


@cache
def templates(language: str) -> dict[str, str]:
    """Every template in a language's locale files, by dotted key."""
    return _read(language)


@cache
def command_templates(language: str) -> dict[str, str]:
    """Only those about commands, which is all that is kept of a language that is not in use."""
    return {key: text for key, text in _read(language).items() if key.startswith("command.")}


def _read(language: str) -> dict[str, str]:
    files = sorted(Path(__file__).with_name("locales").joinpath(language).glob("*.toml"))
    tables = (tomllib.loads(file.read_text(encoding="utf-8")) for file in files)
    return {key: text for table in tables for key, text in _flattened(table, "")}


def _flattened(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


class Catalogue(Formatter):
    """Call it with a template's key and fields to get the text, in the user's language."""

    def __init__(self, settings: Settings, markup: Markup | None = None) -> None:
        self.settings = settings  # replaced when the config is edited
        markup = markup or Markup()
        self._formats: dict[str, Callable[[Any], str]] = {
            "": lambda value: markup.literal(str(value)),
            "raw": str,  # the agent's Markdown, or a template that is already filled in
            "code": markdown.code,
            "block": lambda text: markdown.block(_head_and_tail(text)),
            "quote": lambda text: markdown.quote(markup.literal(markdown.clip(text, 1000))),
            "line": lambda text: markup.literal(markdown.clip(" ".join(text.split()), 80)),
            "list": lambda names: "\n".join(f"- {markdown.code(name)}" for name in names),
            "link": markup.link,
            "when": lambda when: f"{self.settings.local(when):%m-%d %H:%M}",
            "exactly": lambda when: f"{self.settings.local(when):%m-%d %H:%M:%S}",
            "ago": markup.ago or (lambda when: f"{self.settings.local(when):%m-%d %H:%M}"),
            "span": self._duration,
            "size": _size,
            "parts": lambda text: markup.literal(
                re.sub(r"[a-z_]+", lambda m: self.part(m[0]), text)
            ),
            "word": lambda key: self(f"word.{key}"),
        }

    @property
    def _templates(self) -> dict[str, str]:
        return templates(self.settings.language)

    def __call__(self, key: str, /, **fields: object) -> str:
        lines = (
            line for line in self._templates[key].split("\n") if self._keeps_line(line, fields)
        )
        return self.vformat("\n".join(lines), (), fields).strip()

    def part(self, name: str, of: str = "") -> str:
        """The translated name of a category, such as a kind of error. Other names stay as is."""
        general = self._templates.get(f"part.{name}", name)
        return self._templates.get(f"part_of.{of}.{name}", general)

    def format_field(self, value: object, format_spec: str) -> str:
        return "" if value in ("", None) else self._formats[format_spec](value)

    def _keeps_line(self, line: str, fields: dict[str, object]) -> bool:
        """Whether the line has no fields, or at least one that is not empty."""
        names = [name for _, name, _, _ in self.parse(line) if name]
        return not names or any(self.get_field(name, (), fields)[0] for name in names)

    def _duration(self, seconds: float) -> str:
        """The two largest units, such as 1 h 5 min."""
        left = max(1, round(seconds))
        parts: list[str] = []
        for unit, size in _UNITS:
            count, left = divmod(left, size)
            if count or parts:
                parts.append(self(f"unit.{unit}", n=count))
        return " ".join(filter(None, parts[:2]))


def _size(count: int | str) -> str:
    size = int(count)
    if size < 2**20:
        return f"{max(1, round(size / 1024))} KB"
    return f"{size / 2**20:.1f} MB" if size < 2**30 else f"{size / 2**30:.1f} GB"


def _head_and_tail(output: str) -> str:
    """Shorten a command's output, keeping the start (its name) and the end (why it failed)."""
    return output if len(output) <= 1200 else f"{output[:200]}\n…\n{output[-1000:]}"
