"""Parses a shell command that is made only of literal words, and refuses every other."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from itertools import takewhile

MAX_COMMAND = 4000  # characters

# Outside quotes: no escape, expansion, brace or comment. In double quotes: no expansion.
_WORD = r"""(?:[\w@%+=:,./*?\[\]~^-]|'[^']*'|"(?:[^"$`\\]|\\[^$`\n])*")++"""
_REDIRECT = r"[12]?>&[12]|(?:[12]?>|&>|<) ?/dev/null"
# How Claude writes a commit message. Shells differ on where such a text ends, so it may hold
# nothing that is special in double quotes, and no quote may follow it.
_HERE_TEXT = r""""\$\(cat <<'EOF'\n(?P<text>(?:(?!EOF)[^"$`\\])*)\nEOF\n *\)"(?![^'"]*['"])"""
_TOKEN = re.compile(
    rf" *(?:(?P<end>&&|\|\||[;|\n])|(?:{_REDIRECT}|{_HERE_TEXT}|(?P<word>{_WORD}))(?=[ ;|\n]|&&))"
)
_ASSIGNMENT = re.compile(r"[A-Za-z_][A-Za-z0-9_]*=")


@dataclass(frozen=True)
class SimpleCommand:
    variables: tuple[str, ...]  # each as NAME=value
    words: tuple[str, ...]  # the program and its arguments, without their quotes


def parse(command: str) -> list[SimpleCommand] | None:
    """The commands of a list or pipeline. None if it expands, nests or redirects to a file.

    A keyword such as `for` comes back as a program's name.
    """
    if len(command) > MAX_COMMAND or not command.replace("\n", "").isprintable():
        return None
    source, position = command + "\n", 0
    groups: list[list[str]] = [[]]
    while position < len(source):
        if not (token := _TOKEN.match(source, position)):
            return None
        position = token.end()
        if token["end"]:
            groups.append([])
        elif token["word"]:
            groups[-1].append(token["word"])
        elif token["text"] is not None:
            groups[-1].append(shlex.quote(token["text"]))
    commands = [_simple_command(group) for group in groups if group]
    return commands if commands and all(simple.words for simple in commands) else None


def _simple_command(quoted: list[str]) -> SimpleCommand:
    count = len(list(takewhile(_ASSIGNMENT.match, quoted)))
    words = tuple(shlex.split(" ".join(quoted)))
    return SimpleCommand(words[:count], words[count:])
