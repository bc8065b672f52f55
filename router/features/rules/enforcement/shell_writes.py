"""Finds the files that a shell command visibly changes. What a script changes is not detected."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

MAX_COMMAND = 20_000  # characters that are looked at
_WRITING_PROGRAMS = ("rm", "mv", "tee", "touch", "truncate", "unlink", "rmdir")
_BEFORE_PROGRAM = re.compile(r"sudo|git|env|then|else|do|\{|\w+=.*")
_HERE_DOCUMENT = re.compile(
    r"""<<-?[ \t]*['"]?(\w+)\b['"]?([^\n]*\n).*?(?:^\t*\1$|\Z)""", re.S | re.M
)
_QUOTED = r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)"""
_TOKEN = re.compile(
    r"#[^\n]*|\\\n|(?P<redirect>[\d&]?[<>]+[&|]?)|(?P<end>[;&|()\n])"
    rf"""|(?P<word>(?:[^\s;&|<>()'"\\]|{_QUOTED})+)""",
    re.S,
)


def changed_files(command: str, cwd: str) -> Iterator[str]:
    for words, written in _simple_commands(command):
        while words and _BEFORE_PROGRAM.fullmatch(words[0]):
            del words[0]
        program = posixpath.basename(words[0]) if words else ""
        files = [word for word in words[1:] if not word.startswith("-")]
        if program in _WRITING_PROGRAMS:
            written += files
        elif program == "cp":
            written += files[-1:]
        elif program == "sed" and any(re.match(r"-[A-Za-z]*i|--in-place", word) for word in words):
            written += list(filter(None, files))[1:]
        yield from (_resolve(cwd, file) for file in written if not file.startswith("/dev/"))
        if program == "cd" and files:
            cwd = _resolve(cwd, files[0])


def _resolve(cwd: str, path: str) -> str:
    return posixpath.join(cwd, re.sub(r"^(~|\$\{?HOME\}?)/", "/~/", path))


def _simple_commands(command: str) -> Iterator[tuple[list[str], list[str]]]:
    """Yield each simple command's words, and the files that its output is redirected to."""
    words: list[str] = []
    written: list[str] = []
    redirect = ""
    for token in _TOKEN.finditer(_HERE_DOCUMENT.sub(r"\2", command[:MAX_COMMAND]) + "\n"):
        if token["end"]:
            yield words, written
            words, written = [], []
        elif token["word"]:
            word = re.sub(_QUOTED, lambda part: "".join(filter(None, part.groups())), token[0])
            if not redirect:
                words.append(word)
            elif ">" in redirect and not redirect.endswith("&"):
                written.append(word)
        redirect = token["redirect"]
