"""Splits one file's patch or text into numbered lines, each highlighted in the file's language."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import PurePosixPath
from typing import Literal

MAX_LINE = 1000  # characters

_HUNK = re.compile(r"(?m)^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)\n?")
_MODE = re.compile(r"(?m)^(new file|deleted file|new) mode ")

Tokens = list[tuple[str, str]]  # the CSS class and the text of each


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
    _, *parts = _HUNK.split(patch)
    lines: list[CodeLine] = []
    for old, new, heading, body in zip(*[iter(parts)] * 4, strict=True):
        if lines or int(new) > 1:
            lines.append(CodeLine("hunk", 0, [("", heading[:MAX_LINE])]))
        lines += _of_hunk(path, int(old), int(new), body) if body else ()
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
    from pygments.lexers import TextLexer, find_lexer_class_for_filename
    from pygments.token import STANDARD_TYPES

    lexer = find_lexer_class_for_filename(PurePosixPath(path).name) or TextLexer
    text = "".join(f"{_shortened(line)}\n" for line in lines)
    found: list[Tokens] = [[]]
    for kind, value in lexer(stripnl=False).get_tokens(text):
        for index, part in enumerate(value.split("\n")):
            if index:
                found.append([])
            if part:
                found[-1].append((STANDARD_TYPES.get(kind, "") if part.strip() else "", part))
    # Some lexers drop or add text. What a file says matters more than its colours.
    plain = text.split("\n")[: len(lines)]
    if ["".join(part for _, part in tokens) for tokens in found[: len(lines)]] != plain:
        return [[("", line)] for line in plain]
    return found[: len(lines)]


def _shortened(line: str) -> str:
    line = line.removesuffix("\r").removeprefix("\ufeff").replace("\r", "␍")
    return line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]} […]"
