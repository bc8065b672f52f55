"""Splits one file's patch or text into numbered lines, each highlighted in the file's language."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal

from bot.web import highlighting
from bot.web.highlighting import Tokens

MAX_LINE = 1000  # characters

_HUNK = re.compile(r"(?m)^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)\n?")
_MODE = re.compile(r"(?m)^(new file|deleted file|new) mode ")


@dataclass(frozen=True)
class CodeLine:
    kind: Literal["added", "removed", "same", "hunk"]
    number: int  # in the old file if it was removed, and otherwise in the new one
    tokens: Tokens


def status(patch: str) -> str:
    """What has happened to the file itself, if anything."""
    names = {"new file": "added", "deleted file": "deleted", "new": "mode"}
    found = _MODE.findall(_HUNK.split(patch, maxsplit=1)[0])
    return names[found[0]] if found else ""


def of_patch(path: str, patch: str) -> list[CodeLine]:
    parts = _HUNK.split(patch)
    lines: list[CodeLine] = []
    for start in range(1, len(parts), 4):
        old, new, heading, body = parts[start : start + 4]
        if lines or int(new) > 1:
            lines.append(CodeLine("hunk", 0, [("", heading[:MAX_LINE])]))
        if body:
            lines += _of_hunk(path, int(old), int(new), body)
    return lines


def of_text(path: str, text: str) -> list[CodeLine]:
    lines = _highlighted(path, text.removesuffix("\n").split("\n"))
    return [CodeLine("same", number, tokens) for number, tokens in enumerate(lines, 1)]


def _of_hunk(path: str, old_start: int, new_start: int, body: str) -> Iterator[CodeLine]:
    """Each side is highlighted as a whole, since a string or a comment may span lines."""
    body = body.partition("\ndiff --git ")[0]  # a file whose type has changed has two headers
    rows = [row for row in body.removesuffix("\n").split("\n") if row[:1] in " +-"]
    old = zip(count(old_start), _highlighted(path, [row[1:] for row in rows if row[:1] != "+"]))
    new = zip(count(new_start), _highlighted(path, [row[1:] for row in rows if row[:1] != "-"]))
    for row in rows:
        if row.startswith("+"):
            yield CodeLine("added", *next(new))
        elif row.startswith("-"):
            yield CodeLine("removed", *next(old))
        else:
            next(old)
            yield CodeLine("same", *next(new))


def _highlighted(path: str, lines: Sequence[str]) -> list[Tokens]:
    return highlighting.of_file(path, [_shortened(line) for line in lines])


def _shortened(line: str) -> str:
    line = line.removesuffix("\r").removeprefix("\ufeff").replace("\r", "␍")
    return line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]} […]"
