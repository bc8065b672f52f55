"""Which rules an action meets. It looks at what is run and written, never at what is said."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise

from relay.runs import Deed
from router.rules import patterns
from router.rules.rule import Rule

_PROSE = (".md", ".mdx", ".rst", ".txt")  # where a banned command is merely mentioned
_CHANGERS = ("rm", "mv", "tee", "touch", "truncate", "unlink", "rmdir")
_MAX_SHELL = 20_000  # characters of a command in which changed files are looked for


class Matcher:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._by_text = patterns.Finder([(r.id, r.front.match) for r in rules if r.front.match])
        self._by_path = patterns.Finder([(r.id, patterns.glob(p)) for r in rules for p in r.paths])
        self._need_both = {rule.id for rule in rules if rule.front.match and rule.paths}

    def __call__(self, deed: Deed, root: str) -> set[str]:
        """A rule with a pattern and paths is about what is written in those paths."""
        paths = [_in_project(path, deed.cwd, root) for path in changed_files(deed)]
        in_text = self._by_text(deed.text) if deed.text else set()
        in_path = self._by_path("\n".join(paths)) if paths else set()
        alone = in_path if deed.file.lower().endswith(_PROSE) else in_path | in_text
        return alone - self._need_both | in_text & in_path


def changed_files(deed: Deed) -> list[str]:
    return [deed.file] if deed.file else list(_in_shell(deed.text)) if deed.is_shell else []


def _in_project(path: str, cwd: str, root: str) -> str:
    """Inside the project, its own path alone counts, and not where the project happens to be."""
    whole = posixpath.normpath(posixpath.join(cwd, path))
    inside = re.sub(r"^.*/\.claude/worktrees/[^/]+/", "", whole.removeprefix(f"{root}/"))
    return inside.lstrip("/")


def _in_shell(command: str) -> Iterator[str]:
    """The plain ways of changing a file. A script can do it unseen."""
    words: list[str] = []
    lexer = shlex.shlex(command[:_MAX_SHELL], posix=True, punctuation_chars=";&|<>()\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    with suppress(ValueError):  # an open quote, as in a here-document
        words.extend(lexer)
    yield from (
        after
        for before, after in pairwise(words)
        if re.fullmatch(r"&?>>?\|?", before) and not after.startswith("/dev/")
    )
    for _, simple in groupby(words, lambda word: not word.strip(";&|<>()\n")):
        program, *arguments = [word for word in simple if word not in ("sudo", "git")] or [""]
        files = [word for word in arguments if not word.startswith("-")]
        if program in _CHANGERS:
            yield from files
        elif program == "cp" or (program == "sed" and any(a.startswith("-i") for a in arguments)):
            yield from files[-1:] if program == "cp" else files[1:]
