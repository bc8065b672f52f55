"""Compiles rules' patterns with RE2, which matches any pattern in linear time."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import re2

MAX_PATTERN, MAX_PROGRAM = 2000, 10_000
_CHUNK = 250  # patterns per automaton, to stay within RE2's memory limit
_OPTIONS = re2.Options()
_OPTIONS.log_errors, _OPTIONS.max_mem = False, 128 << 20


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> Any:  # noqa: ANN401
    if len(pattern) > MAX_PATTERN:
        raise ValueError(f"the pattern is over {MAX_PATTERN} characters")
    try:
        found = re2.compile(f"(?m){pattern}", _OPTIONS)
    except re2.error as error:
        message = error.args[0].decode() if isinstance(error.args[0], bytes) else error
        raise ValueError(f"{message} (RE2 syntax, with no look-around or backreference)") from None
    if found.programsize > MAX_PROGRAM:
        raise ValueError("the pattern is too complex; split it into several rules")
    return found


def escape(text: str) -> str:
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)


def literal(fragment: str) -> str:
    """A pattern that matches these words with any spacing, and only as whole words.

    So `npm` is not found in `pnpm`, nor `--force` in `--force-with-lease`.
    """
    words = fragment.split()
    start = r"\b" if re.match(r"\w", words[0][0], re.ASCII) else ""
    end = r"\b" if re.match(r"\w", words[-1][-1], re.ASCII) else ""
    is_flag = end and words[-1].startswith("--")
    return start + r"\s+".join(map(escape, words)) + (r"([^\w-]|$)" if is_flag else end)


def glob(pattern: str) -> str:
    """A pattern for a .gitignore-style glob, with `{a,b}`.

    `~/x` matches in any home directory, and `a/b` at any depth.
    """
    pieces = {"**/": "(?:.*/)?", "**": ".*", "*": r"[^/\n]*", "?": r"[^/\n]"}
    if re.fullmatch(r"([^{},]|\{[^{}]*\})*", pattern):
        pieces |= {"{": "(?:", ",": "|", "}": ")"}
    bare = re.sub(r"^(\./|~/|/)|/(\*\*)?$", "", pattern)
    body = re.sub(r"\*\*/|\*\*|[^\w/]", lambda m: pieces.get(m[0]) or re2.escape(m[0]), bare)
    return f"(?i){'^' if pattern.startswith('/') else '(?:^|/)'}{body}(?:/|$)"


class PatternSet:
    """Tries any number of patterns in one pass over a text."""

    def __init__(self, patterns: Sequence[tuple[str, str]]) -> None:
        """Takes (name, pattern) pairs. Calling the set returns the names that match."""
        self._sets = []
        for start in range(0, len(patterns), _CHUNK):
            chunk, automaton = patterns[start : start + _CHUNK], re2.Set.SearchSet(_OPTIONS)
            for _, pattern in chunk:
                automaton.Add(f"(?m){pattern}")
            automaton.Compile()
            self._sets.append((automaton, [name for name, _ in chunk]))

    def __call__(self, text: str) -> set[str]:
        data = text.encode(errors="replace")
        return {names[i] for automaton, names in self._sets for i in automaton.Match(data) or ()}
