"""Splits code into coloured tokens with Pygments, which is imported on first use."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pygments.lexer import LexerMeta

Tokens = list[tuple[str, str]]  # the CSS class and the text of each


def of_file(path: str, lines: Sequence[str]) -> list[Tokens]:
    """Each line's tokens, in the language that the file's name implies."""
    return _tokens(_lexer_for_file(PurePosixPath(path).name), lines)


def of_language(name: str, lines: Sequence[str]) -> list[Tokens]:
    """Each line's tokens, in the language that a Markdown code block names."""
    return _tokens(_lexer_named(name), lines)


@lru_cache(64)  # a search reads every installed package's entry points
def _lexer_for_file(name: str) -> LexerMeta | None:
    from pygments.lexers import find_lexer_class_for_filename

    return find_lexer_class_for_filename(name)


@lru_cache(64)
def _lexer_named(name: str) -> LexerMeta | None:
    from pygments.lexers import find_lexer_class_by_name
    from pygments.util import ClassNotFound

    try:
        return find_lexer_class_by_name(name)
    except ClassNotFound:
        return None


def _tokens(lexer: LexerMeta | None, lines: Sequence[str]) -> list[Tokens]:
    from pygments.token import STANDARD_TYPES

    plain = [[("", line)] for line in lines]
    if lexer is None:
        return plain
    found: list[Tokens] = [[]]
    for kind, value in lexer(stripnl=False).get_tokens("".join(f"{line}\n" for line in lines)):
        for index, part in enumerate(value.split("\n")):
            if index:
                found.append([])
            if part:
                found[-1].append((STANDARD_TYPES.get(kind, "") if part.strip() else "", part))
    found = found[: len(lines)]
    # Some lexers drop or add text, and the text matters more than its colours.
    is_intact = ["".join(part for _, part in tokens) for tokens in found] == list(lines)
    return found if is_intact else plain
